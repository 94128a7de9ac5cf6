package seckill.spring;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.lang.reflect.Method;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.springframework.aop.support.AopUtils;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.convert.DurationStyle;
import org.springframework.context.expression.MethodBasedEvaluationContext;
import org.springframework.core.DefaultParameterNameDiscoverer;
import org.springframework.core.ParameterNameDiscoverer;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.core.env.Environment;
import org.springframework.expression.Expression;
import org.springframework.expression.spel.standard.SpelExpressionParser;
import org.springframework.util.ObjectUtils;
import org.springframework.util.function.SingletonSupplier;
import seckill.FencedLock;
import seckill.LockLostException;
import seckill.Seckill;
import seckill.SeckillException;

/** Runs a {@link Locked} method. */
final class LockedInterceptor implements MethodInterceptor {
  private final Supplier<Seckill> seckill;
  private final Environment environment;
  private final Map<String, Expression> expressions = new ConcurrentHashMap<>();
  private final ParameterNameDiscoverer names = new DefaultParameterNameDiscoverer();

  LockedInterceptor(ObjectProvider<Seckill> seckill, Environment environment) {
    this.seckill = SingletonSupplier.of(seckill::getObject);
    this.environment = environment;
  }

  @Override
  @SuppressWarnings("PMD.AvoidCatchingThrowable") // It is thrown again.
  public Object invoke(MethodInvocation invocation) throws Throwable {
    var method = AopUtils.getMostSpecificMethod(invocation.getMethod(), AopUtils.getTargetClass(invocation.getThis()));
    var terms = AnnotatedElementUtils.findMergedAnnotation(method, Locked.class);
    var lock = enter(keys(terms, method, invocation), terms);
    Object result;
    try {
      result = invocation.proceed();
    } catch (Throwable failure) {
      throw unlockAfter(failure, lock);
    }
    lock.unlock();
    return result;
  }

  /** A loss comes first, since the method's own failure is likely to be the interrupt that announced it. */
  private static Throwable unlockAfter(Throwable failure, FencedLock lock) {
    try {
      lock.unlock();
    } catch (LockLostException lost) {
      lost.addSuppressed(failure);
      return lost;
    } catch (SeckillException other) {
      failure.addSuppressed(other);
    }
    return failure;
  }

  private FencedLock enter(List<String> keys, Locked terms) {
    var lock = seckill.get().lock(keys.toArray(String[]::new)).lease(duration(terms.lease()));
    lock = terms.longest().isEmpty() ? lock : lock.longest(duration(terms.longest()));
    try {
      if (lock.tryLock(NANOSECONDS.convert(duration(terms.waitFor())), NANOSECONDS)) {
        return lock;
      }
    } catch (InterruptedException interrupt) {
      Thread.currentThread().interrupt();
      throw new LockBusyException(keys, interrupt);
    }
    throw new LockBusyException(keys, null);
  }

  private List<String> keys(Locked terms, Method method, MethodInvocation invocation) {
    var context = new MethodBasedEvaluationContext(invocation.getThis(), method, invocation.getArguments(), names);
    var value = expressions.computeIfAbsent(terms.key(), new SpelExpressionParser()::parseExpression).getValue(context);
    // An array's own text differs from call to call, so it would lock nothing.
    var several = ObjectUtils.isArray(value) ? Arrays.asList(ObjectUtils.toObjectArray(value)) : value;
    Collection<?> parts = several instanceof Collection<?> all ? all : Collections.singleton(value);
    if (parts.stream().anyMatch(Objects::isNull)) {
      throw new IllegalArgumentException("the key " + terms.key() + " of " + method.getName()
          + " is null. To name an argument, compile with -parameters or write #p0.");
    }
    var prefix = environment.resolveRequiredPlaceholders(terms.prefix());
    return parts.stream().map(part -> prefix + part).distinct().toList();
  }

  private Duration duration(String text) {
    return DurationStyle.detectAndParse(environment.resolveRequiredPlaceholders(text));
  }
}
