package dev.heapsmith.spring;

import static dev.heapsmith.spring.Shop.notCalled;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.heapsmith.cache.TypedCache;
import dev.heapsmith.spring.Shop.Item;
import dev.heapsmith.spring.Shop.Page;
import java.lang.reflect.Type;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.cache.autoconfigure.CacheManagerCustomizer;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.cache.Cache;
import org.springframework.cache.CacheManager;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.cache.concurrent.ConcurrentMapCacheManager;
import org.springframework.cache.support.NoOpCacheManager;
import org.springframework.context.ApplicationContext;
import tools.jackson.databind.PropertyNamingStrategies;
import tools.jackson.databind.json.JsonMapper;

class AutoConfigurationTest {
  private static final Item TEA = new Item("tea", 250);

  @TempDir Path folder;

  private ApplicationContextRunner inFile() {
    return Shop.application()
        .withPropertyValues("heapsmith.spring.file=" + folder.resolve("cache"));
  }

  private static Cache cache(ApplicationContext context, String name) {
    return context.getBean(CacheManager.class).getCache(name);
  }

  @SuppressWarnings("unchecked")
  private static TypedCache<Object, byte[]> view(Cache cache) {
    return (TypedCache<Object, byte[]>) cache.getNativeCache();
  }

  @Test
  void aRestartIsWarmAndKnowsOfTheLastEviction() {
    inFile()
        .run(
            context -> {
              Shop shop = context.getBean(Shop.class);
              shop.item(1, () -> TEA);
              shop.item(2, () -> TEA);
              shop.payment(1, () -> new Shop.Card("42"));
              context.getBean(Shop.Items.class).page(1, () -> new Page<>(List.of(TEA)));
              shop.atShutdown(() -> shop.evict(2));
            });
    inFile()
        .run(
            context -> {
              assertThat(cache(context, "items").get(1).get()).isEqualTo(TEA);
              assertThat(cache(context, "items").get(2)).isNull();
              assertThat(context.getBean(Shop.class).payment(1, notCalled()))
                  .isEqualTo(new Shop.Card("42"));
              assertThat(context.getBean(Shop.Items.class).page(1, notCalled()).content())
                  .containsExactly(TEA);
            });
  }

  static class Names {
    @Cacheable("items")
    public String name(int key) {
      return "tea";
    }
  }

  @Test
  void aNewTypeOfMethodOrANewLifetimeStartsOnlyItsCacheCold() {
    List<String> names = List.of("items", "lists", "pages");
    inFile().run(context -> names.forEach(name -> cache(context, name).put(1, 7L)));
    inFile()
        .withBean(Names.class)
        .withPropertyValues("spring.cache.heapsmith.lifetimes.lists=1h")
        .run(
            context -> {
              assertThat(context.getBean(Names.class).name(1)).isEqualTo("tea");
              assertThat(cache(context, "lists").get(1)).isNull();
              assertThat(cache(context, "pages").get(1, Long.class)).isEqualTo(7);
            });
  }

  @Test
  void namesLifetimesAndCustomizersApply() {
    List<CacheManager> customized = new ArrayList<>();
    Shop.application()
        .withPropertyValues(
            "spring.cache.cache-names=items,bestSellers",
            "spring.cache.caffeine.spec=expireAfterWrite=1h",
            "heapsmith.spring.expire-after-write=1h",
            "spring.cache.heapsmith.lifetimes.best-sellers=5m")
        .withBean(
            CacheManagerCustomizer.class,
            () -> (CacheManagerCustomizer<HeapsmithCacheManager>) customized::add)
        .run(
            context -> {
              CacheManager manager = context.getBean(CacheManager.class);
              assertThat(customized).containsExactly(manager);
              assertThat(manager.getCacheNames()).containsOnly("items", "bestSellers");
              assertThat(manager.getCache("other")).isNull();
              Map.of("items", 60, "bestSellers", 5)
                  .forEach(
                      (name, minutes) -> {
                        Cache cache = manager.getCache(name);
                        cache.put(1, TEA);
                        assertThat(view(cache).lifetimeLeft(Fingerprint.KEY.of(1)).orElseThrow())
                            .isBetween(
                                Duration.ofMinutes(minutes - 1), Duration.ofMinutes(minutes));
                      });
            });
  }

  @Test
  void anotherTypeOrManagerWins() {
    Shop.application()
        .withPropertyValues("spring.cache.type=none")
        .run(
            context ->
                assertThat(context)
                    .getBean(CacheManager.class)
                    .isInstanceOf(NoOpCacheManager.class));
    Shop.application()
        .withBean(ConcurrentMapCacheManager.class)
        .run(
            context ->
                assertThat(context)
                    .hasSingleBean(CacheManager.class)
                    .doesNotHaveBean(HeapsmithCacheManager.class));
  }

  @ParameterizedTest
  @CsvSource({
    "heapsmith.spring.max-size=none, heapsmith.spring.max-size=256m",
    "heapsmith.spring.max-sise=1m, max-sise",
    "spring.cache.heapsmith.lifetimes.items=soon, spring.cache.heapsmith.lifetimes.items",
    "spring.cache.caffeine.spec=expireAfterWrite=5m, heapsmith.spring.expire-after-write"
  })
  void aBadSettingStopsTheStart(String setting, String message) {
    Shop.application()
        .withPropertyValues(setting)
        .run(context -> assertThat(context).getFailure().hasMessageContaining(message));
  }

  @Test
  void theApplicationsMapperWritesTheValues() {
    Shop.application()
        .withBean(
            JsonMapper.class,
            () ->
                JsonMapper.builder()
                    .propertyNamingStrategy(PropertyNamingStrategies.UPPER_CAMEL_CASE)
                    .build())
        .run(
            context -> {
              cache(context, "items").put(1, TEA);
              assertThat(view(cache(context, "items")).get(Fingerprint.KEY.of(1)))
                  .asString(UTF_8)
                  .contains("\"Cents\":250");
            });
  }

  /** Drops the price, which the check of values would not let pass. */
  static class NameOnly implements ValueCodec {
    @Override
    public byte[] encode(Object value, Type type) {
      return ((Item) value).name().getBytes(UTF_8);
    }

    @Override
    public Object decode(byte[] bytes, Type type) {
      return new Item(new String(bytes, UTF_8), 0);
    }

    @Override
    public boolean isExact() {
      return true;
    }
  }

  @Test
  void aCodecBeanReplacesJackson() {
    Shop.application()
        .withBean(NameOnly.class)
        .run(
            context -> {
              context.getBean(Shop.class).item(1, () -> TEA);
              assertThat(context.getBean(Shop.class).item(1, notCalled()))
                  .isEqualTo(new Item("tea", 0));
            });
  }
}
