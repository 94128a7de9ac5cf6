package seckill.spring;

import io.lettuce.core.RedisURI;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.SpringBootVersion;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.core.env.Environment;
import org.springframework.util.StringUtils;

/** Spring Boot's Redis properties. Its own class for them has another name in each major version. */
final class RedisSettings {
  private final String prefix =
      SpringBootVersion.getVersion().startsWith("2.") ? "spring.redis." : "spring.data.redis.";
  private final Binder binder;

  RedisSettings(Environment environment) {
    binder = Binder.get(environment);
    if (!text("ssl.bundle").isEmpty()) {
      throw new IllegalStateException(prefix + "ssl.bundle needs a LettuceConnectionFactory or your own Seckill bean");
    }
  }

  static RedisURI.Builder signIn(RedisURI.Builder uri, @Nullable String user, @Nullable String password) {
    if (!StringUtils.hasLength(password)) {
      return uri;
    }
    return StringUtils.hasLength(user)
        ? uri.withAuthentication(user, password)
        : uri.withPassword(password.toCharArray());
  }

  /** The address of the one server, or of the Sentinels. */
  RedisURI uri() {
    var sentinels = addresses("sentinel");
    if (!sentinels.isEmpty()) {
      var uri = RedisURI.builder().withSentinelMasterId(text("sentinel.master"));
      for (var sentinel : sentinels) {
        uri.withSentinel(signIn(sentinel, text("sentinel.username"), text("sentinel.password")).build());
      }
      return complete(uri);
    }
    if (text("url").isEmpty()) {
      return complete(RedisURI.Builder.redis(get("host", String.class, "localhost"), get("port", Integer.class, 6379)));
    }
    var url = RedisURI.create(text("url"));
    if (url.getDatabase() == 0) {
      url.setDatabase(get("database", Integer.class, 0));
    }
    url.setSsl(url.isSsl() || isSsl());
    return url;
  }

  /** The servers that {@code topology}.nodes lists. */
  List<RedisURI> nodes(String topology) {
    return addresses(topology).stream().map(this::complete).toList();
  }

  private List<RedisURI.Builder> addresses(String topology) {
    return binder.bind(prefix + topology + ".nodes", Bindable.listOf(String.class)).orElse(List.of()).stream()
        .map(address -> RedisURI.create("redis://" + address))
        .map(address -> RedisURI.Builder.redis(address.getHost(), address.getPort()).withSsl(isSsl()))
        .toList();
  }

  private RedisURI complete(RedisURI.Builder uri) {
    uri.withSsl(isSsl()).withDatabase(get("database", Integer.class, 0));
    binder.bind(prefix + "timeout", Duration.class).ifBound(uri::withTimeout);
    binder.bind(prefix + "client-name", String.class).ifBound(uri::withClientName);
    return signIn(uri, text("username"), text("password")).build();
  }

  /** Spring Boot 3.1 renamed the first to the second. */
  private boolean isSsl() {
    return get("ssl", Boolean.class, false) || get("ssl.enabled", Boolean.class, false);
  }

  private String text(String name) {
    return get(name, String.class, "");
  }

  private <T> T get(String name, Class<T> type, T otherwise) {
    return binder.bind(prefix + name, type).orElse(otherwise);
  }
}
