package tests;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;
import static tests.Server.PORT;
import static tests.Server.SECKILL;

import io.lettuce.core.AclSetuserArgs;
import io.lettuce.core.ClientOptions;
import io.lettuce.core.SslOptions;
import io.micrometer.core.instrument.MeterRegistry;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import net.javacrumbs.shedlock.core.LockProvider;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.boot.test.context.FilteredClassLoader;
import org.springframework.context.ApplicationContext;
import org.springframework.data.redis.connection.RedisStandaloneConfiguration;
import org.springframework.data.redis.connection.RedisStaticMasterReplicaConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceClientConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.test.util.ReflectionTestUtils;
import seckill.Lease;
import seckill.Purchase;
import seckill.SaleSettings;
import seckill.Seckill;
import seckill.shedlock.SeckillLockProvider;

class StarterTest {
  private final String key = UUID.randomUUID().toString();

  private void sell(ApplicationContext context) {
    var sale = context.getBean(Seckill.class).sale(key);
    sale.create(1, SaleSettings.none());
    assertThat(sale.buy(Purchase.anonymous(), 1).isOk()).isTrue();
  }

  private void sellInAnotherDatabase(ApplicationContext context) {
    sell(context);
    assertThat(SECKILL.sale(key).info()).as("in database 0").isEmpty();
  }

  /** The class of an indicator differs between versions of Spring Boot. */
  private static String health(ApplicationContext context) {
    return ReflectionTestUtils.invokeMethod(context.getBean("seckillHealthIndicator"), "health").toString();
  }

  @Test
  void usesSpringsRedisProperties() {
    Applications.on(PORT, "database=3").run(context -> {
      sellInAnotherDatabase(context);
      assertThat(context).getBean(LockProvider.class).isInstanceOf(SeckillLockProvider.class);
    });
  }

  @Test
  void worksBesideRedisson() {
    Applications.withRedisson(PORT, "database=3").run(context -> {
      assertThat(context).hasBean("redisson").doesNotHaveBean(LettuceConnectionFactory.class);
      sellInAnotherDatabase(context);
    });
  }

  @Test
  void worksBesideJedis() {
    Applications.on(PORT, "client-type=jedis", "url=redis://127.0.0.1:" + PORT + "/3").run(context -> {
      assertThat(context).doesNotHaveBean(LettuceConnectionFactory.class);
      sellInAnotherDatabase(context);
    });
  }

  @Test
  void makesItsOwnClientForAClusterWithAPassword() {
    try (var node = Server.withModule("--cluster-enabled", "yes", "--cluster-port", "" + Server.freePort(),
        "--cluster-announce-ip", "127.0.0.1")) {
      node.redis.clusterAddSlots(IntStream.range(0, 16_384).toArray());
      await().until(() -> node.redis.clusterInfo().contains("cluster_state:ok"));
      node.redis.aclSetuser("shop", AclSetuserArgs.Builder.on().addPassword("secret").allCommands().allKeys());
      node.redis.aclSetuser("default", AclSetuserArgs.Builder.off());
      var nodes = "cluster.nodes=127.0.0.1:" + node.port;
      Applications.on(node.port, "client-type=jedis", nodes, "username=shop", "password=secret").run(context -> {
        sell(context);
        assertThat(health(context)).startsWith("UP");
      });
    }
  }

  @Test
  void makesItsOwnClientForSentinel() {
    try (var primary = Server.withModule();
        var sentinel = new Server("--sentinel", "monitor", "shop", "127.0.0.1", "" + primary.port, "1")) {
      var nodes = "sentinel.nodes=127.0.0.1:" + sentinel.port;
      Applications.on(PORT, "client-type=jedis", nodes, "sentinel.master=shop").run(this::sell);
      assertThat(primary.redis.exists(key)).isOne();
    }
  }

  @Test
  void usesTheFactorysTls(@TempDir Path folder) throws IOException, InterruptedException {
    var request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -days 1"
        + " -addext subjectAltName=IP:127.0.0.1 -keyout key -out cert";
    assertThat(new ProcessBuilder(request.split(" ")).directory(folder.toFile()).start().waitFor()).isZero();
    int tlsPort = Server.freePort();
    try (var server = Server.withModule("--tls-port", "" + tlsPort, "--tls-auth-clients", "no",
        "--tls-key-file", "" + folder.resolve("key"), "--tls-cert-file", "" + folder.resolve("cert"))) {
      var trust = SslOptions.builder().jdkSslProvider().trustManager(folder.resolve("cert").toFile()).build();
      var client = LettuceClientConfiguration.builder().clientOptions(ClientOptions.builder().sslOptions(trust).build());
      var address = new RedisStandaloneConfiguration("127.0.0.1", tlsPort);
      var factory = new LettuceConnectionFactory(address, client.useSsl().build());
      Applications.on(PORT).withBean(LettuceConnectionFactory.class, () -> factory).run(this::sell);
      assertThat(server.redis.exists(key)).isOne();
    }
  }

  @Test
  void findsThePrimaryAmongFixedServers() {
    try (var primary = Server.withModule();
        var replica = Server.withModule("--replicaof", "127.0.0.1", "" + primary.port)) {
      var servers = new RedisStaticMasterReplicaConfiguration("127.0.0.1", replica.port);
      servers.addNode("127.0.0.1", primary.port);
      var factory = new LettuceConnectionFactory(servers, LettuceClientConfiguration.defaultConfiguration());
      Applications.on(PORT).withBean(LettuceConnectionFactory.class, () -> factory).run(this::sell);
      assertThat(primary.redis.exists(key)).isOne();
    }
  }

  @Test
  void passesOnItsOwnProperties() {
    Applications.on(PORT).withPropertyValues("seckill.timeout=0s")
        .run(context -> assertThat(context).getFailure().hasStackTraceContaining("a timeout"));
    Applications.on(PORT).withPropertyValues("seckill.waiting-connections=-1")
        .run(context -> assertThat(context).getFailure().hasStackTraceContaining("waiting connections"));
  }

  @Test
  void needsNeitherShedLockNorTheActuator() {
    var hidden = new FilteredClassLoader("seckill.shedlock", "net.javacrumbs", "io.micrometer.core",
        "org.springframework.boot.health", "org.springframework.boot.actuate.health");
    Applications.starterAlone(PORT).withClassLoader(hidden).run(context -> {
      assertThat(context).doesNotHaveBean(LockProvider.class).doesNotHaveBean("seckillHealthIndicator");
      sell(context);
    });
  }

  @Test
  void yieldsToTheApplicationsOwnBean() {
    Applications.on(PORT).withBean("own", Seckill.class, () -> Seckill.connect(Server.CLIENT))
        .run(context -> assertThat(context).getBeanNames(Seckill.class).containsExactly("own"));
  }

  @Test
  void healthNoticesAMissingModule() {
    try (var bare = new Server()) {
      Applications.on(bare.port)
          .run(context -> assertThat(health(context)).contains("DOWN", "lacks the seckill module"));
    }
  }

  @Test
  void healthNoticesLostWritesUntilTheRecovery() {
    try (var server = Server.withModule()) {
      Applications.on(server.port).run(context -> {
        sell(context);
        assertThat(health(context)).startsWith("UP");
        server.crashAndRestart();
        await().untilAsserted(() -> assertThat(health(context)).contains("DOWN", "has lost writes"));
        context.getBean(Seckill.class).recover(key);
        assertThat(health(context)).startsWith("UP");
      });
    }
  }

  @Test
  void countsCallsByStatus() {
    Applications.on(PORT).run(context -> {
      sell(context);
      var seckill = context.getBean(Seckill.class);
      IntStream.range(0, 2).forEach(i -> seckill.sale(key).buy(Purchase.anonymous(), 1));
      try (var held = SECKILL.lock(key + ":lock").acquire()) {
        assertThat(held.isHeld() && !seckill.lock(key + ":lock").tryLock()).isTrue();
      }
      var calls = context.getBean(MeterRegistry.class).get("seckill.calls");
      await().untilAsserted(() -> assertThat(calls.counters())
          .map(each -> each.getId().getTag("command") + " " + each.getId().getTag("status") + " " + each.count())
          .containsExactlyInAnyOrder("decr OK 1.0", "decr SOLDOUT 2.0", "lock BUSY 1.0"));
    });
  }

  @Test
  void aShutdownTellsHoldersAndReleasesTheirLocks() {
    var told = new CompletableFuture<Lease>();
    Applications.on(PORT).withPropertyValues("seckill.shutdown-wait=0s").run(context -> {
      var seckill = context.getBean(Seckill.class);
      seckill.lock(key).lease(Duration.ofHours(1)).onLost(told::complete).acquire().reenter();
      seckill.lock(key + ":job").lease(Duration.ofHours(1)).withoutRenewal().onLost(lease -> {}).acquire();
    });
    assertThat(SECKILL.lockInfo(key)).isEmpty();
    assertThat(told.join().isHeld()).isFalse();
    assertThat(SECKILL.lockInfo(key + ":job")).as("a lock without renewal").isPresent();
  }
}
