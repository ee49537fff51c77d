package dev.heapsmith.spring;

import static dev.heapsmith.spring.Shop.notCalled;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.github.benmanes.caffeine.cache.Caffeine;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.heapsmith.spring.Shop.Item;
import dev.heapsmith.spring.Shop.Page;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.sql.Timestamp;
import java.time.Duration;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Currency;
import java.util.Date;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.springframework.cache.Cache;
import org.springframework.cache.CacheManager;
import org.springframework.cache.caffeine.CaffeineCacheManager;
import org.springframework.cache.interceptor.SimpleKey;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.core.env.MapPropertySource;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** One set of tests, run on both managers. */
class LikeCaffeineTest {
  private static final Item TEA = new Item("tea", 250);
  private static final Item JAM = new Item("jam", 400);

  record Row(long id, String note) {
    @Override
    public boolean equals(Object other) {
      return other instanceof Row row && row.id == id;
    }

    @Override
    public int hashCode() {
      return Long.hashCode(id);
    }
  }

  record Order(List<Shop.Payment> payments, Shop.Payment refund, ZoneId zone) {}

  @Nested
  class OnHeapsmith extends Behaviour {
    @Override
    void addManager(AnnotationConfigApplicationContext context) {
      context
          .getEnvironment()
          .getPropertySources()
          .addFirst(new MapPropertySource("test", Map.of("heapsmith.spring.max-size", "1m")));
      context.register(HeapsmithCacheAutoConfiguration.class);
    }
  }

  @Nested
  class OnCaffeine extends Behaviour {
    @Override
    void addManager(AnnotationConfigApplicationContext context) {
      CaffeineCacheManager manager = new CaffeineCacheManager();
      manager.setAsyncCacheMode(true);
      // In that mode, which futures need, Caffeine would wrap what a plain method throws.
      manager.registerCustomCache("payments", Caffeine.newBuilder().build());
      manager.registerCustomCache("direct", Caffeine.newBuilder().build());
      context.registerBean(CacheManager.class, () -> manager);
    }
  }

  /** Equal by its id alone, as entities often are. */
  static final class Entity {
    final String id;
    final int revision;

    Entity(String id, int revision) {
      this.id = id;
      this.revision = revision;
    }

    @Override
    public boolean equals(Object other) {
      return other instanceof Entity entity && entity.id.equals(id);
    }

    @Override
    public int hashCode() {
      return id.hashCode();
    }
  }

  @TestInstance(TestInstance.Lifecycle.PER_CLASS)
  abstract static class Behaviour {
    private final AnnotationConfigApplicationContext context =
        new AnnotationConfigApplicationContext();
    private Shop shop;
    private Cache items;
    private Cache direct;

    abstract void addManager(AnnotationConfigApplicationContext context);

    @BeforeAll
    void start() {
      context.registerBean("caching", Shop.Caching.class);
      context.register(Shop.class, Shop.Items.class);
      addManager(context);
      context.refresh();
      shop = context.getBean(Shop.class);
      items = context.getBean(CacheManager.class).getCache("items");
      direct = context.getBean(CacheManager.class).getCache("direct");
    }

    @AfterAll
    void stop() {
      context.close();
    }

    @BeforeEach
    void empty() {
      CacheManager manager = context.getBean(CacheManager.class);
      manager.getCacheNames().forEach(name -> manager.getCache(name).clear());
    }

    @Test
    void methodsOfOneCacheShareItsEntries() {
      shop.item(1, () -> TEA);
      assertThat(shop.item(1, notCalled())).isEqualTo(TEA);
      assertThat(shop.optional(1, notCalled())).contains(TEA);
      assertThat(shop.synced(1, notCalled())).isEqualTo(TEA);
      assertThat(shop.later(1, notCalled()).join()).isEqualTo(TEA);
      assertThat(shop.mono(1, notCalled()).block()).isEqualTo(TEA);
      assertThat(items.get(1, Item.class)).isEqualTo(TEA);
      assertThatIllegalStateException().isThrownBy(() -> items.get(1, String.class));
    }

    @Test
    void nullIsCached() {
      shop.item(1, () -> null);
      shop.synced(2, () -> null);
      shop.later(3, () -> completedFuture(null)).join();
      shop.laterSynced(4, () -> completedFuture(null)).join();
      shop.optional(5, Optional::empty);
      shop.mono(6, Mono::empty).block();
      for (int key = 1; key <= 6; key++) {
        assertThat(shop.synced(key, notCalled())).isNull();
        assertThat(shop.optional(key, notCalled())).isEmpty();
        assertThat(shop.later(key, notCalled()).join()).isNull();
        assertThat(items.putIfAbsent(key, TEA).get()).isNull();
      }
    }

    @Test
    void genericTypesComeBack() {
      Shop.Items repository = context.getBean(Shop.Items.class);
      repository.page(1, () -> new Page<>(List.of(TEA)));
      shop.numbers(1, () -> List.of(7L));
      shop.flux(2, () -> Flux.just(TEA, JAM)).blockLast();
      assertThat(repository.page(1, notCalled()).content()).containsExactly(TEA);
      assertThat(shop.numbers(1, notCalled())).containsExactly(7L);
      assertThat(shop.flux(2, notCalled()).collectList().block()).containsExactly(TEA, JAM);
    }

    @Test
    void putsAndEvictionsReachTheirOwnEntries() {
      shop.item(1, () -> TEA);
      shop.update(1, JAM);
      items.put(2, TEA);
      direct.put(2, "kept");
      assertThat(shop.item(1, notCalled())).isEqualTo(JAM);
      shop.evict(1);
      assertThat(items.get(1)).isNull();
      assertThat(shop.item(2, notCalled())).isEqualTo(TEA);
      shop.evictAll();
      assertThat(items.invalidate()).isFalse();
      assertThat(direct.evictIfPresent(2)).isTrue();
      assertThat(direct.evictIfPresent(2)).isFalse();
    }

    @Test
    void putIfAbsentKeepsTheFirst() {
      assertThat(direct.putIfAbsent(1, TEA)).isNull();
      assertThat(direct.putIfAbsent(1, JAM).get()).isEqualTo(TEA);
      assertThat(direct.invalidate()).isTrue();
    }

    @Test
    void syncRunsTheMethodOnce() throws Exception {
      AtomicInteger runs = new AtomicInteger();
      Supplier<Item> slow =
          () -> {
            runs.incrementAndGet();
            Uninterruptibles.sleepUninterruptibly(Duration.ofMillis(100));
            return TEA;
          };
      try (ExecutorService threads = Executors.newFixedThreadPool(4)) {
        for (Future<Item> call :
            threads.invokeAll(Collections.<Callable<Item>>nCopies(4, () -> shop.synced(1, slow)))) {
          assertThat(call.get()).isEqualTo(TEA);
        }
      }
      assertThat(runs).hasValue(1);
    }

    @Test
    void aFailureReachesTheCallerAndIsNotCached() {
      RuntimeException failure = new IllegalStateException("closed");
      assertThatThrownBy(
              () ->
                  shop.payment(
                      1,
                      () -> {
                        throw failure;
                      }))
          .isSameAs(failure);
      assertThatThrownBy(
              () ->
                  shop.laterSynced(
                          1,
                          () -> {
                            throw failure;
                          })
                      .join())
          .isSameAs(failure);
      assertThatThrownBy(
              () -> shop.laterSynced(1, () -> CompletableFuture.failedFuture(failure)).join())
          .hasRootCause(failure);
      assertThatThrownBy(
              () ->
                  direct.get(
                      1,
                      () -> {
                        throw new IOException();
                      }))
          .isInstanceOf(Cache.ValueRetrievalException.class)
          .hasCauseInstanceOf(IOException.class);
      assertThat(direct.get(1)).isNull();
      assertThat(items.get(1)).isNull();
    }

    @Test
    void callersShareAFutureUnderWay() {
      CompletableFuture<Item> source = new CompletableFuture<>();
      CompletableFuture<Item> first = shop.laterSynced(1, () -> source);
      CompletableFuture<Item> second = shop.laterSynced(1, notCalled());
      CompletableFuture<Item> third = shop.later(1, notCalled());
      first.cancel(true);
      source.complete(TEA);
      assertThat(List.of(second.join(), third.join(), shop.item(1, notCalled()))).containsOnly(TEA);
    }

    @Test
    void aWriteOvertakesAFutureUnderWay() {
      CompletableFuture<Item> source = new CompletableFuture<>();
      CompletableFuture<Item> cleared = shop.laterSynced(1, () -> source);
      shop.evictAll();
      CompletableFuture<Item> evicted = shop.laterSynced(2, () -> source);
      CompletableFuture<Item> updated = shop.laterSynced(3, () -> source);
      shop.evict(2);
      shop.update(3, JAM);
      source.complete(TEA);
      assertThat(List.of(cleared.join(), evicted.join(), updated.join())).containsOnly(TEA);
      assertThat(items.get(1)).isNull();
      assertThat(items.get(2)).isNull();
      assertThat(items.get(3, Item.class)).isEqualTo(JAM);
    }

    @Test
    void differentKeysKeepApart() {
      List<Object> keys =
          List.of(
              1,
              1L,
              (short) 1,
              1.0,
              1.0f,
              "1",
              '1',
              true,
              "true",
              "\ud800",
              "?",
              "k".repeat(100_000),
              List.of(1),
              Set.of(1),
              new ArrayDeque<>(List.of(1)),
              Map.of(1, 1),
              Optional.of(1),
              new BigDecimal("1.0"),
              new BigDecimal("1.00"),
              SimpleKey.EMPTY,
              new SimpleKey(1),
              new SimpleKey(1, 2),
              new SimpleKey(2, 1),
              new SimpleKey("1,2"),
              new SimpleKey("a", "bc"),
              new SimpleKey("ab", "c"),
              new SimpleKey("a", null),
              new SimpleKey("a", "null"),
              new SimpleKey(List.of(1), List.of()),
              new SimpleKey(List.of(), List.of(1)),
              new SimpleKey(new int[] {1}),
              new SimpleKey(new long[] {1}),
              TimeUnit.DAYS,
              "DAYS",
              new Shop.Card("1"),
              new Entity("1", 0),
              new Entity("2", 0),
              Locale.UK,
              Locale.US,
              new Row(1, ""),
              new Row(2, ""),
              Currency.getInstance("EUR"),
              Currency.getInstance("USD"),
              StandardCharsets.UTF_8,
              Path.of("UTF-8"),
              OptionalInt.of(1),
              Timestamp.from(Instant.ofEpochSecond(0, 1)),
              Timestamp.from(Instant.ofEpochSecond(0, 2)),
              Duration.ofDays(1));
      keys.forEach(key -> direct.put(key, keys.indexOf(key)));
      assertThat(keys)
          .allSatisfy(key -> assertThat(keys.get(direct.get(key, Integer.class))).isSameAs(key));
    }

    @Test
    @SuppressWarnings("JavaUtilDate")
    void equalKeysMeet() {
      Map.of(
              new Entity("1", 1),
              new Entity("1", 2),
              new Row(1, "before"),
              new Row(1, "after"),
              new java.sql.Date(5),
              new Date(5),
              List.of(1, 2),
              new ArrayList<>(List.of(1, 2)),
              new LinkedHashSet<>(List.of(1, 2)),
              new LinkedHashSet<>(List.of(2, 1)),
              new SimpleKey(1, new int[] {2}),
              new SimpleKey(1, new int[] {2}))
          .forEach(
              (key, equal) -> {
                direct.put(key, TEA);
                assertThat(direct.evictIfPresent(equal)).as("%s", key).isTrue();
              });
    }

    @Test
    void valuesThatNoMethodDeclaresComeBack() {
      for (Object value :
          List.of(
              7L,
              "text",
              new byte[] {1},
              TimeUnit.DAYS,
              new BigDecimal("1.50"),
              List.of(JAM),
              OptionalInt.of(7),
              new Order(List.of(new Shop.Card("1")), new Shop.Card("2"), ZoneId.of("Europe/Paris")),
              Set.of(7L),
              new TreeMap<>(Map.of(7L, List.of(TEA))),
              OffsetDateTime.parse("2027-01-04T10:00+02:00"),
              ZonedDateTime.parse("2027-01-04T10:00+01:00[Europe/Paris]"))) {
        direct.put(1, value);
        assertThat(direct.get(1)).as("%s", value).isNotNull();
        assertThat(direct.get(1).get()).isEqualTo(value);
      }
    }
  }
}
