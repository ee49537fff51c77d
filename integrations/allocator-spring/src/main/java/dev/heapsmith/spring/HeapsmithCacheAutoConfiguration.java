package dev.heapsmith.spring;

import io.micrometer.core.instrument.binder.MeterBinder;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.cache.autoconfigure.CacheAutoConfiguration;
import org.springframework.boot.cache.autoconfigure.CacheManagerCustomizer;
import org.springframework.boot.cache.autoconfigure.CacheManagerCustomizers;
import org.springframework.cache.CacheManager;
import org.springframework.cache.interceptor.CacheAspectSupport;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Condition;
import org.springframework.context.annotation.ConditionContext;
import org.springframework.context.annotation.Conditional;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.Environment;
import org.springframework.core.type.AnnotatedTypeMetadata;
import org.springframework.util.StringUtils;
import tools.jackson.databind.json.JsonMapper;

/**
 * Makes a {@link HeapsmithCacheManager} for an application that has {@code @EnableCaching}, unless
 * it has its own manager or sets {@code spring.cache.type}.
 */
@AutoConfiguration(before = CacheAutoConfiguration.class)
@ConditionalOnBean(CacheAspectSupport.class)
@ConditionalOnMissingBean(value = CacheManager.class, name = "cacheResolver")
@Conditional(HeapsmithCacheAutoConfiguration.NoCacheType.class)
public final class HeapsmithCacheAutoConfiguration {
  static final String MANAGER = "cacheManager";

  HeapsmithCacheAutoConfiguration() {}

  @Bean
  static CachedMethods heapsmithCachedMethods(ConfigurableListableBeanFactory beans) {
    return new CachedMethods(beans);
  }

  @Bean(MANAGER)
  HeapsmithCacheManager cacheManager(
      Environment environment,
      CachedMethods methods,
      ObjectProvider<ValueCodec> codec,
      ObjectProvider<JsonMapper> mapper,
      ObjectProvider<CacheManagerCustomizer<?>> customizers) {
    HeapsmithCacheManager manager =
        new HeapsmithCacheManager(
            CacheSettings.from(environment),
            codec.getIfAvailable(() -> new JacksonCodec(mapper.getIfAvailable(JsonMapper::shared))),
            methods);
    try {
      return new CacheManagerCustomizers(customizers.orderedStream().toList()).customize(manager);
    } catch (RuntimeException e) {
      manager.close();
      throw e;
    }
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(MeterBinder.class)
  static class Meters {
    @Bean
    MeterBinder heapsmithCacheMeters(HeapsmithCacheManager manager) {
      return new CacheMeters(manager);
    }
  }

  static final class NoCacheType implements Condition {
    @Override
    public boolean matches(ConditionContext context, AnnotatedTypeMetadata metadata) {
      return !StringUtils.hasText(context.getEnvironment().getProperty("spring.cache.type"));
    }
  }
}
