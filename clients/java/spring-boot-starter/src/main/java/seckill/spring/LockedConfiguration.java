package seckill.spring;

import org.springframework.aop.Advisor;
import org.springframework.aop.config.AopConfigUtils;
import org.springframework.aop.support.DefaultPointcutAdvisor;
import org.springframework.aop.support.annotation.AnnotationMatchingPointcut;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.beans.factory.support.BeanDefinitionRegistry;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.context.annotation.ImportBeanDefinitionRegistrar;
import org.springframework.context.annotation.Role;
import org.springframework.core.Ordered;
import org.springframework.core.env.Environment;
import org.springframework.core.type.AnnotationMetadata;
import seckill.Seckill;

/** Makes {@link Locked} work. */
@Configuration(proxyBeanMethods = false)
@Role(BeanDefinition.ROLE_INFRASTRUCTURE)
@Import(LockedConfiguration.Proxies.class)
class LockedConfiguration {
  @Bean
  @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
  Advisor seckillLockedAdvisor(ObjectProvider<Seckill> seckill, Environment environment) {
    var pointcut = new AnnotationMatchingPointcut(null, Locked.class, true);
    var advisor = new DefaultPointcutAdvisor(pointcut, new LockedInterceptor(seckill, environment));
    // Outside a transaction, whichever order the application has given those.
    advisor.setOrder(Ordered.HIGHEST_PRECEDENCE + 10);
    return advisor;
  }

  /** Without it, {@code spring.aop.auto=false} would leave the methods unlocked, and say nothing. */
  static class Proxies implements ImportBeanDefinitionRegistrar {
    @Override
    public void registerBeanDefinitions(AnnotationMetadata metadata, BeanDefinitionRegistry registry) {
      AopConfigUtils.registerAutoProxyCreatorIfNecessary(registry);
    }
  }
}
