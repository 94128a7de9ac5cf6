package tests;

import static org.assertj.core.api.Assertions.assertThat;
import static tests.Server.SECKILL;

import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.test.util.ReflectionTestUtils;
import seckill.SaleSettings;

/** The example for applications that cannot use the library. */
class RawCallTest {
  private static final String SOURCE = "../../../examples/clients/spring/RawCall.java";

  @Test
  void compilesForJava8AndReadsTheReply(@TempDir Path classes) throws Exception {
    String[] arguments = {"--release", "8", "-proc:none", "-nowarn", "-d", classes.toString(), SOURCE};
    assertThat(ToolProvider.getSystemJavaCompiler().run(null, null, null, arguments)).isZero();
    var sale = SECKILL.sale("raw");
    sale.create(1, SaleSettings.none());
    try (var loader = new URLClassLoader(new URL[] {classes.toUri().toURL()}, getClass().getClassLoader())) {
      var example = loader.loadClass("example.RawCall");
      Applications.on(Server.PORT).run(context -> {
        var factory = context.getBean(LettuceConnectionFactory.class);
        for (var step : new String[][] {{"o1", "OK"}, {"o1", "OK"}, {"o2", "SOLDOUT"}}) {
          assertThat(ReflectionTestUtils.<String>invokeMethod(example, "buy", factory, "raw", "张", step[0]))
              .isEqualTo(step[1]);
        }
      });
    }
    assertThat(sale.order("o1").orElseThrow().buyer()).isEqualTo("张");
  }
}
