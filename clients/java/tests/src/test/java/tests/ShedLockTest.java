package tests;

import static org.assertj.core.api.Assertions.assertThat;
import static tests.Server.SECKILL;

import net.javacrumbs.shedlock.core.ExtensibleLockProvider;
import net.javacrumbs.shedlock.test.support.AbstractExtensibleLockProviderIntegrationTest;
import seckill.shedlock.SeckillLockProvider;

/** ShedLock's own kit. */
class ShedLockTest extends AbstractExtensibleLockProviderIntegrationTest {
  private final SeckillLockProvider provider = new SeckillLockProvider(SECKILL);

  @Override
  protected ExtensibleLockProvider getLockProvider() {
    return provider;
  }

  @Override
  protected void assertUnlocked(String name) {
    assertThat(SECKILL.lockInfo("shedlock:" + name)).isEmpty();
  }

  @Override
  protected void assertLocked(String name) {
    assertThat(SECKILL.lockInfo("shedlock:" + name)).isPresent();
  }
}
