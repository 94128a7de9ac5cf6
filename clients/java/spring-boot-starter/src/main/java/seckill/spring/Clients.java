package seckill.spring;

import io.lettuce.core.AbstractRedisClient;
import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisURI;
import io.lettuce.core.cluster.RedisClusterClient;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.core.env.Environment;
import org.springframework.data.redis.connection.RedisStaticMasterReplicaConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import seckill.Seckill;

/** Finds the Lettuce client for the library: Spring's own, or else one that it makes and shuts down. */
final class Clients implements DisposableBean {
  private final Environment environment;
  private @Nullable AbstractRedisClient own;

  Clients(Environment environment) {
    this.environment = environment;
  }

  Seckill.Builder builder(@Nullable LettuceConnectionFactory factory) {
    return factory == null ? fromProperties(new RedisSettings(environment)) : fromFactory(factory);
  }

  @Override
  public void destroy() {
    if (own != null) {
      own.shutdown();
    }
  }

  private Seckill.Builder fromProperties(RedisSettings settings) {
    var cluster = settings.nodes("cluster");
    var fixed = settings.nodes("masterreplica");
    own = cluster.isEmpty() ? RedisClient.create(settings.uri()) : RedisClusterClient.create(cluster);
    return fixed.isEmpty() ? Seckill.builder(own) : Seckill.builder(own).servers(fixed);
  }

  @SuppressWarnings("deprecation") // Spring Boot 2.7 has only isVerifyPeer.
  private static Seckill.Builder fromFactory(LettuceConnectionFactory factory) {
    var builder = Seckill.builder(factory.getRequiredNativeClient());
    // For a fixed primary and replicas the client has no address, and the factory has no getter for them.
    var configuration = new DirectFieldAccessor(factory).getPropertyValue("configuration");
    if (configuration instanceof RedisStaticMasterReplicaConfiguration fixed) {
      var client = factory.getClientConfiguration();
      builder.servers(fixed.getNodes().stream().map(node -> {
        var uri = RedisURI.Builder.redis(node.getHostName(), node.getPort()).withDatabase(fixed.getDatabase());
        uri.withSsl(client.isUseSsl()).withStartTls(client.isStartTls()).withVerifyPeer(factory.isVerifyPeer());
        return RedisSettings.signIn(uri, fixed.getUsername(), factory.getPassword()).build();
      }).toList());
    }
    return builder;
  }
}
