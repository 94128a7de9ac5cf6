package driver;

import io.lettuce.core.AbstractRedisClient;
import io.lettuce.core.ClientOptions;
import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisURI;
import io.lettuce.core.cluster.ClusterClientOptions;
import io.lettuce.core.cluster.RedisClusterClient;
import io.lettuce.core.protocol.ProtocolVersion;
import io.lettuce.core.resource.ClientResources;
import java.net.InetAddress;
import seckill.Seckill;

/** A user's Lettuce client, and the library on it. */
record Client(AbstractRedisClient lettuce, Seckill seckill) {
  private static final String HOST = InetAddress.getLoopbackAddress().getHostAddress();
  private static final ClientResources RESOURCES = ClientResources.create();

  static Client connect(Task task) {
    var lettuce = lettuce(task);
    return new Client(lettuce, Seckill.builder(lettuce).timeout(task.duration("deadline")).connect());
  }

  void close() {
    seckill.close();
    lettuce.shutdown();
  }

  private static AbstractRedisClient lettuce(Task task) {
    var topology = task.text("topology");
    int port = (int) task.number("port");
    var uri = "sentinel".equals(topology)
        ? RedisURI.Builder.sentinel(HOST, port, "shop")
        : RedisURI.Builder.redis(HOST, port);
    if (task.has("timeout")) {
      uri.withTimeout(task.duration("timeout"));
    }
    var protocol = ProtocolVersion.valueOf("RESP" + task.number("resp"));
    if ("cluster".equals(topology)) {
      var cluster = RedisClusterClient.create(RESOURCES, uri.build());
      cluster.setOptions(ClusterClientOptions.builder().protocolVersion(protocol).build());
      return cluster;
    }
    var single = RedisClient.create(RESOURCES, uri.build());
    single.setOptions(ClientOptions.builder().protocolVersion(protocol).build());
    return single;
  }
}
