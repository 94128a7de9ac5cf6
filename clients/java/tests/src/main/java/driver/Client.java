package driver;

import io.lettuce.core.AbstractRedisClient;
import io.lettuce.core.ClientOptions;
import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisURI;
import io.lettuce.core.api.StatefulRedisConnection;
import io.lettuce.core.cluster.ClusterClientOptions;
import io.lettuce.core.cluster.RedisClusterClient;
import io.lettuce.core.protocol.ProtocolVersion;
import io.lettuce.core.resource.ClientResources;
import java.net.InetAddress;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import seckill.Seckill;

/** A user's Lettuce client, and the library on it. */
record Client(AbstractRedisClient lettuce, Seckill seckill, Map<Integer, StatefulRedisConnection<String, String>> own) {
  private static final String HOST = InetAddress.getLoopbackAddress().getHostAddress();
  private static final ClientResources RESOURCES = ClientResources.create();

  static Client connect(Task task) {
    var lettuce = lettuce(task);
    var seckill = Seckill.builder(lettuce).timeout(task.duration("deadline")).connect();
    return new Client(lettuce, seckill, new ConcurrentHashMap<>());
  }

  /** For a script's caller. On a shared connection, each WAIT would hold up the others. */
  StatefulRedisConnection<String, String> connectionOf(int caller) {
    return own.computeIfAbsent(caller, number -> ((RedisClient) lettuce).connect());
  }

  void close() {
    seckill.close();
    lettuce.shutdown();
  }

  private static AbstractRedisClient lettuce(Task task) {
    var topology = task.text("topology");
    var uri = RedisURI.builder();
    if ("sentinel".equals(topology)) {
      uri.withSentinelMasterId("shop");
      for (long port : task.has("sentinels") ? task.numbers("sentinels") : new long[] {task.number("port")}) {
        uri.withSentinel(HOST, (int) port);
      }
    } else {
      uri.withHost(HOST).withPort((int) task.number("port"));
    }
    if (task.has("database")) {
      uri.withDatabase((int) task.number("database"));
    }
    // "readonly" needs nothing: in Lettuce it is a setting of a connection, and the library opens its own.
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
