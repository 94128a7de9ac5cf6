package tests;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;
import static tests.Server.REDIS;
import static tests.Server.SECKILL;

import io.lettuce.core.XAddArgs;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.FutureTask;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import seckill.Event;
import seckill.EventReader;
import seckill.Order;
import seckill.Outcome;
import seckill.Purchase;
import seckill.Returned;
import seckill.Sale;
import seckill.SaleSettings;
import seckill.Seckill;
import seckill.SeckillException;

/** What Java adds to the sales and events that the conformance suite tries. */
class SaleTest {
  private final String key = UUID.randomUUID().toString();
  private final String stream = key + ":events";
  private final Sale sale = SECKILL.sale(key);
  private final List<Event> handled = new CopyOnWriteArrayList<>();

  @BeforeEach
  void create() {
    sale.create(3000, SaleSettings.none().stream(stream));
  }

  private FutureTask<Void> start(EventReader reader) {
    var task = new FutureTask<Void>(() -> {
      reader.runInBatches(handled::addAll);
      return null;
    });
    new Thread(task).start();
    return task;
  }

  @Test
  void eachFutureGetsItsOwnAnswer() {
    var futures = IntStream.range(0, 5000)
        .mapToObj(i -> sale.buyAsync(Purchase.by("买家").order("o" + i), 1))
        .toList();
    var won = futures.stream().map(CompletableFuture::join).filter(Outcome::isOk).map(Outcome.Bought::order);
    assertThat(won.sorted().toList()).hasSize(3000).isEqualTo(sale.orders().map(Order::id).sorted().toList());
  }

  @Test
  void badArgumentsFailBeforeAnythingIsSent() {
    assertThatIllegalArgumentException().isThrownBy(() -> Purchase.by("\ud800")).withMessageContaining("Unicode");
    assertThatIllegalArgumentException().isThrownBy(() -> Purchase.by("é".repeat(129))).withMessageContaining("258");
    assertThatIllegalArgumentException().isThrownBy(() -> Purchase.anonymous().hold(Duration.ofNanos(-1)));
    assertThatIllegalArgumentException().isThrownBy(() -> sale.buyAsync(Purchase.anonymous(), 0));
    assertThatIllegalArgumentException().isThrownBy(() -> SECKILL.cart(key, key));
    assertThatIllegalArgumentException().isThrownBy(() -> SECKILL.cart(key).buy(Purchase.anonymous(), 1, 1));
  }

  @Test
  void aClosedLibraryRefusesCallsAndEndsItsReaders() throws Exception {
    var closing = Seckill.connect(Server.CLIENT);
    var reader = start(closing.events(stream, "group", "one"));
    await().until(() -> !REDIS.xinfoGroups(stream).isEmpty());
    closing.close();
    assertThatThrownBy(() -> closing.sale(key).buy(Purchase.anonymous(), 1))
        .isExactlyInstanceOf(SeckillException.class)
        .hasMessageContaining("closed");
    await().until(reader::isDone);
    reader.get();
  }

  @Test
  void batchesPassOverAForeignEntryAndTellEachOrdersState() {
    sale.buy(Purchase.by("ann").order("o1").hold(Duration.ofHours(1)), 3);
    REDIS.xadd(stream, new XAddArgs(), Map.of("not", "an event"));
    sale.extend("o1", Duration.ofHours(2));
    sale.confirm("o1");
    sale.amend("o1", -1, "r1", Returned.LOST);
    var reader = start(SECKILL.events(stream, "group", "one"));
    await().until(() -> handled.size() == 4 && REDIS.xpending(stream, "group").getCount() == 1);
    reader.cancel(true);
    assertThat(handled).extracting(event -> event.state() + " " + event.quantity())
        .containsExactly("HELD 3", "HELD 3", "SOLD 3", "SOLD 2");
  }

  @Test
  void drainingLetsTheHandlerFinishAndHandsBackTheRest() throws Exception {
    IntStream.range(0, 3).forEach(i -> sale.buy(Purchase.anonymous().order("o" + i), 1));
    var closing = Seckill.connect(Server.CLIENT);
    closing.events(stream, "group", "one").run(event -> closing.drain(Duration.ZERO));
    closing.close();
    var reader = start(SECKILL.events(stream, "group", "two").takeOverAfter(Duration.ofHours(1)));
    await().until(() -> handled.size() == 2);
    reader.cancel(true);
    assertThat(handled).extracting(Event::order).containsExactly("o1", "o2");
  }
}
