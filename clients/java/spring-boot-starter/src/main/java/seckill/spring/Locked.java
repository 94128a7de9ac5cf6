package seckill.spring;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Runs a bean's method under an exclusive lock, which wraps any transaction of the method. A thread that has the lock
 * enters it again. As with every Spring proxy, a call from inside the same bean takes no lock.
 *
 * <p>Durations are written as in Spring Boot's properties, such as "500ms", and may hold placeholders.
 */
@Documented
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.METHOD)
public @interface Locked {
  /** A SpEL expression over the arguments, such as "#id" or "'invoice:' + #id". A collection locks all its keys. */
  String key();

  /** What the Redis key starts with. */
  String prefix() default "lock:";

  /** How long to wait before a {@link LockBusyException}. "0s" is one try. */
  String waitFor() default "10s";

  /** See {@link seckill.FencedLock#lease}. It is renewed while the method runs. */
  String lease() default "30s";

  /** See {@link seckill.FencedLock#longest}. By default there is none. */
  String longest() default "";
}
