package dev.heapsmith.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.annotation.JsonIgnore;
import com.fasterxml.jackson.annotation.JsonTypeInfo;
import com.google.common.collect.ForwardingMap;
import dev.heapsmith.HeapConfig;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.AbstractMap;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.beans.factory.support.DefaultListableBeanFactory;
import org.springframework.cache.Cache;
import org.springframework.cache.interceptor.SimpleKey;
import tools.jackson.databind.DefaultTyping;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.jsontype.BasicPolymorphicTypeValidator;

/** What a cache of bytes must guard against, and a cache of objects need not. */
class StoredValuesTest {
  private static final String ORDER =
      """
      public class Order {
        public int count = 1;
        public String note;
        public java.util.List<Line> lines = java.util.List.of(new Line());
        public static class Line { public long cents; }
      }
      """;

  @TempDir Path folder;

  private HeapsmithCacheManager open() {
    HeapConfig heap =
        HeapConfig.builder("spring")
            .maxSize(1 << 20)
            .option("file", folder.resolve("cache").toString())
            .build();
    return new HeapsmithCacheManager(
        new CacheSettings(heap, List.of(), Map.of()),
        new JacksonCodec(JsonMapper.shared()),
        new CachedMethods(new DefaultListableBeanFactory()));
  }

  private URLClassLoader compile(String source) throws IOException {
    Path classes = Files.createTempDirectory(folder, "classes");
    String file = Files.writeString(classes.resolve("Order.java"), source).toString();
    assertThat(
            ToolProvider.getSystemJavaCompiler()
                .run(null, null, null, "-proc:none", "-cp", classes.toString(), file))
        .isZero();
    return new URLClassLoader(new URL[] {classes.toUri().toURL()});
  }

  @Test
  void aChangedClassIsLoadedAgain() throws Exception {
    List<String> changes =
        List.of(
            ORDER.replace("public String note;", "public String note, added;"),
            ORDER.replace("public String note;", ""),
            ORDER.replace("note", "remark"),
            ORDER.replace("int count", "long count"),
            ORDER.replace("long cents;", "long cents, tax;"));
    try (HeapsmithCacheManager manager = open();
        URLClassLoader old = compile(ORDER)) {
      Object order = old.loadClass("Order").getConstructor().newInstance();
      manager.getCache("orders").put(ORDER, order);
      changes.forEach(source -> manager.getCache("orders").put(source, order));
    }
    try (HeapsmithCacheManager manager = open();
        URLClassLoader same = compile(ORDER)) {
      assertThat(manager.getCache("orders").get(ORDER))
          .as("before its class is asked for")
          .isNull();
      assertThat(manager.getCache("orders").get(ORDER, same.loadClass("Order"))).isNotNull();
    }
    for (String source : changes) {
      try (HeapsmithCacheManager manager = open();
          URLClassLoader changed = compile(source)) {
        Cache orders = manager.getCache("orders");
        Class<?> type = changed.loadClass("Order");
        Object fresh = type.getConstructor().newInstance();
        assertThat(orders.get(source, type)).as(source).isNull();
        assertThat(orders.<Object>get(source, () -> fresh)).isSameAs(fresh);
        assertThat(orders.get(source, type)).usingRecursiveComparison().isEqualTo(fresh);
      }
    }
  }

  record Account(String name, @JsonIgnore String password) {}

  record Untyped(Object content) {}

  static List<Object> unfit() {
    List<Object> cycle = new ArrayList<>();
    cycle.add(cycle);
    return List.of(
        Named.of("too large", "x".repeat(1 << 20)),
        Named.of("an ignored field", new Account("ada", "secret")),
        Named.of("a long that would be an int", new Untyped(7L)),
        Named.of("a comparator", new Untyped(new TreeMap<>(String.CASE_INSENSITIVE_ORDER))),
        Named.of("a cycle", cycle));
  }

  @ParameterizedTest
  @MethodSource("unfit")
  void aValueThatCannotBeKeptRemovesTheOldOneAndIsStillReturned(Object value) {
    try (HeapsmithCacheManager manager = open()) {
      Cache cache = manager.getCache("any");
      cache.put(1, "old");
      cache.put(1, value);
      assertThat(cache.get(1)).isNull();
      assertThat(cache.putIfAbsent(1, value)).isNull();
      assertThat(cache.<Object>get(1, () -> value)).isSameAs(value);
      assertThat(cache.retrieve(1, () -> CompletableFuture.completedFuture(value)).join())
          .isSameAs(value);
      assertThat(cache.retrieve(1)).isNull();
    }
  }

  record WithClassName(@JsonTypeInfo(use = JsonTypeInfo.Id.CLASS) Object content) {}

  @Test
  void bytesCannotNameAClassThoughTheApplicationsMapperLetsThem() {
    JsonMapper trusting =
        JsonMapper.builder()
            .activateDefaultTyping(
                BasicPolymorphicTypeValidator.builder().allowIfBaseType(Object.class).build(),
                DefaultTyping.JAVA_LANG_OBJECT)
            .build();
    JacksonCodec codec = new JacksonCodec(trusting);
    Shop.Card card = new Shop.Card("42");
    byte[] byDefault = trusting.writeValueAsBytes(new Untyped(card));
    byte[] byAnnotation = trusting.writeValueAsBytes(new WithClassName(card));
    assertThat(trusting.readValue(byDefault, Untyped.class).content()).isEqualTo(card);
    assertThat(((Untyped) codec.decode(byDefault, Untyped.class)).content())
        .isInstanceOf(List.class);
    assertThatThrownBy(() -> codec.decode(byAnnotation, WithClassName.class))
        .hasMessageContaining("PolymorphicTypeValidator");
  }

  @Test
  void aKeyThatIsOnlyAnIdentityIsRefused() {
    try (HeapsmithCacheManager manager = open()) {
      assertThatIllegalArgumentException()
          .isThrownBy(() -> manager.getCache("any").get(new SimpleKey(1, new Object())))
          .withMessageContainingAll("cache 'any'", "java.lang.Object does not override equals");
    }
  }

  /** A map whose {@code equals} also compares a field. */
  private static final class Query extends AbstractMap<String, Integer> {
    private final transient String tenant;

    @SuppressWarnings("UnusedVariable") // It is there to be ignored.
    private final Object lock = new Object();

    Query(String tenant) {
      this.tenant = tenant;
    }

    @Override
    public Set<Entry<String, Integer>> entrySet() {
      return Map.of("page", 1).entrySet();
    }

    @Override
    public boolean equals(Object other) {
      return other instanceof Query query && tenant.equals(query.tenant);
    }

    @Override
    public int hashCode() {
      return tenant.hashCode();
    }
  }

  /** Its elements lie in fields of the JDK's. */
  @SuppressWarnings("serial") // It is never serialised.
  private static final class Ids extends ArrayList<Integer> {
    private final String tenant;

    @SuppressWarnings("UnusedVariable") // It is there to be ignored.
    private final Object lock = new Object();

    Ids(String tenant) {
      super(List.of(1, 2));
      this.tenant = tenant;
    }

    @Override
    public boolean equals(Object other) {
      return other instanceof Ids ids && tenant.equals(ids.tenant) && super.equals(ids);
    }

    @Override
    public int hashCode() {
      return tenant.hashCode();
    }
  }

  @Test
  void aSubclassOfAListOfTheJdkIsAKeyByItsFieldsToo() {
    assertThat(Fingerprint.KEY.of(new Ids("a")))
        .isEqualTo(Fingerprint.KEY.of(new Ids("a")))
        .isNotEqualTo(Fingerprint.KEY.of(new Ids("b")));
  }

  @SuppressWarnings("serial") // It is never serialised.
  private static final class SortOrder extends LinkedHashSet<String> {
    SortOrder(String... columns) {
      super(List.of(columns));
    }

    @Override
    public boolean equals(Object other) {
      return other instanceof SortOrder order && List.copyOf(this).equals(List.copyOf(order));
    }

    @Override
    public int hashCode() {
      return List.copyOf(this).hashCode();
    }
  }

  @SuppressWarnings("serial") // It is never serialised.
  private static final class Tags extends LinkedHashSet<String> {
    Tags(String... tags) {
      super(List.of(tags));
    }

    @Override
    public boolean equals(Object other) {
      return other instanceof Tags && super.equals(other);
    }

    @Override
    public int hashCode() {
      return size();
    }
  }

  @Test
  void aSetThatIgnoresItsOrderIsOneKeyInAny() {
    assertThat(Fingerprint.KEY.of(new Tags("new", "sale")))
        .isEqualTo(Fingerprint.KEY.of(new Tags("sale", "new")));
  }

  @Test
  void aSetThatComparesItsOrderIsAKeyByThatToo() {
    assertThat(Fingerprint.KEY.of(new SortOrder("name", "price")))
        .isEqualTo(Fingerprint.KEY.of(new SortOrder("name", "price")))
        .isNotEqualTo(Fingerprint.KEY.of(new SortOrder("price", "name")));
  }

  @Test
  void aCollectionThatComparesItsOwnFieldsIsAKeyByThoseToo() {
    assertThat(Fingerprint.KEY.of(new Query("a")))
        .isEqualTo(Fingerprint.KEY.of(new Query("a")))
        .isNotEqualTo(Fingerprint.KEY.of(new Query("b")));
    Map<Integer, Integer> byAccess = new LinkedHashMap<>(4, 1, true);
    byAccess.putAll(Map.of(1, 2, 3, 4));
    assertThat(Fingerprint.KEY.of(byAccess)).isEqualTo(Fingerprint.KEY.of(Map.of(1, 2, 3, 4)));
    Map<Integer, Integer> wrapped =
        new ForwardingMap<>() {
          @Override
          protected Map<Integer, Integer> delegate() {
            return byAccess;
          }
        };
    assertThat(Fingerprint.KEY.of(wrapped)).isEqualTo(Fingerprint.KEY.of(byAccess));
  }

  @Test
  void aKeyHashesAlikeInEveryRun() {
    assertThat(
            Fingerprint.KEY.of(
                new SimpleKey(
                    TimeUnit.DAYS, Set.of("a", "b", "c"), String.class, new Shop.Card("42"))))
        .hasToString("0748cef13cfdd4d783aab4ab7edb5caca448cef2a895d07c16ee3346c9a11de3");
  }
}
