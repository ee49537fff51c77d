package dev.heapsmith.spring;

import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.cache.autoconfigure.CacheAutoConfiguration;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.cache.annotation.CacheEvict;
import org.springframework.cache.annotation.CachePut;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.cache.annotation.EnableCaching;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** A bean whose cached methods return what the caller supplies, so a test sees whether they ran. */
class Shop implements DisposableBean {
  record Item(String name, int cents) {}

  record Page<T>(List<T> content) {}

  sealed interface Payment {}

  record Card(String number) implements Payment {}

  @EnableCaching
  static class Caching {}

  /** Leaves the type of its values to a subclass. */
  static class Repository<T> {
    @Cacheable(cacheNames = "pages", key = "#p0")
    public Page<T> page(Object key, Supplier<Page<T>> source) {
      return source.get();
    }
  }

  static class Items extends Repository<Item> {}

  private Runnable atShutdown = () -> {};

  static ApplicationContextRunner application() {
    return new ApplicationContextRunner()
        .withConfiguration(
            AutoConfigurations.of(
                HeapsmithCacheAutoConfiguration.class, CacheAutoConfiguration.class))
        .withUserConfiguration(Caching.class, Shop.class, Items.class)
        .withPropertyValues("heapsmith.spring.max-size=1m");
  }

  static <T> Supplier<T> notCalled() {
    return () -> {
      throw new AssertionError("the method ran, though its result should be cached");
    };
  }

  @Cacheable(cacheNames = "items", key = "#p0")
  public Item item(Object key, Supplier<Item> source) {
    return source.get();
  }

  @Cacheable(cacheNames = "items", key = "#p0")
  public Optional<Item> optional(Object key, Supplier<Optional<Item>> source) {
    return source.get();
  }

  @Cacheable(cacheNames = "items", key = "#p0", sync = true)
  public Item synced(Object key, Supplier<Item> source) {
    return source.get();
  }

  @Cacheable(cacheNames = "items", key = "#p0")
  public CompletableFuture<Item> later(Object key, Supplier<CompletableFuture<Item>> source) {
    return source.get();
  }

  @Cacheable(cacheNames = "items", key = "#p0", sync = true)
  public CompletableFuture<Item> laterSynced(Object key, Supplier<CompletableFuture<Item>> source) {
    return source.get();
  }

  @Cacheable(cacheNames = "items", key = "#p0")
  public Mono<Item> mono(Object key, Supplier<Mono<Item>> source) {
    return source.get();
  }

  @Cacheable(cacheNames = "lists", key = "#p0")
  public Flux<Item> flux(Object key, Supplier<Flux<Item>> source) {
    return source.get();
  }

  @Cacheable(cacheNames = "lists", key = "#p0")
  public List<Long> numbers(Object key, Supplier<List<Long>> source) {
    return source.get();
  }

  @Cacheable(cacheNames = "payments", key = "#p0", sync = true)
  public Payment payment(Object key, Supplier<Payment> source) {
    return source.get();
  }

  @CachePut(cacheNames = "items", key = "#p0")
  public Item update(Object key, Item item) {
    return item;
  }

  @CacheEvict("items")
  public void evict(Object key) {}

  @CacheEvict(cacheNames = "items", allEntries = true)
  public void evictAll() {}

  public void atShutdown(Runnable action) {
    atShutdown = action;
  }

  @Override
  public void destroy() {
    atShutdown.run();
  }
}
