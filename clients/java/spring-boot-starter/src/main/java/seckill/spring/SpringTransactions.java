package seckill.spring;

import static org.springframework.transaction.support.TransactionSynchronizationManager.isActualTransactionActive;
import static org.springframework.transaction.support.TransactionSynchronizationManager.isSynchronizationActive;
import static org.springframework.transaction.support.TransactionSynchronizationManager.registerSynchronization;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.aopalliance.intercept.MethodInterceptor;
import org.springframework.aop.PointcutAdvisor;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.support.DefaultPointcutAdvisor;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.transaction.interceptor.TransactionInterceptor;
import org.springframework.transaction.support.TransactionSynchronization;
import seckill.Seckill;

/** Ties the locks of every {@link Seckill} bean to Spring's transactions. */
final class SpringTransactions implements BeanPostProcessor {
  private final List<Seckill> libraries = new CopyOnWriteArrayList<>();

  @Override
  public Object postProcessAfterInitialization(Object bean, String name) {
    if (bean instanceof Seckill seckill) {
      seckill.useTransactions(SpringTransactions::join);
      libraries.add(seckill);
    } else if (bean instanceof Advised proxy && !proxy.isFrozen()) {
      guardTransactionsOf(proxy);
    }
    return bean;
  }

  /**
   * Spring commits when a method throws a checked exception, such as the InterruptedException of a lock that was lost.
   * So each transactional method starts by tying its transaction to the locks that its thread already holds.
   */
  private void guardTransactionsOf(Advised proxy) {
    MethodInterceptor guard = invocation -> {
      libraries.forEach(Seckill::guardTransaction);
      return invocation.proceed();
    };
    var advisors = proxy.getAdvisors();
    for (int i = advisors.length - 1; i >= 0; i--) {
      if (advisors[i] instanceof PointcutAdvisor advisor && advisor.getAdvice() instanceof TransactionInterceptor) {
        proxy.addAdvisor(i + 1, new DefaultPointcutAdvisor(advisor.getPointcut(), guard));
      }
    }
  }

  private static boolean join(Runnable check, Runnable afterEnd) {
    if (!isActualTransactionActive() || !isSynchronizationActive()) {
      return false;
    }
    registerSynchronization(new TransactionSynchronization() {
      @Override
      public void beforeCommit(boolean isReadOnly) {
        check.run();
      }

      @Override
      public void afterCompletion(int status) {
        afterEnd.run();
      }
    });
    return true;
  }
}
