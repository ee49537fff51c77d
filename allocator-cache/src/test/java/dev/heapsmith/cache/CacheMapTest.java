package dev.heapsmith.cache;

import static dev.heapsmith.cache.Caches.MIB;

import com.google.common.collect.testing.ConcurrentMapTestSuiteBuilder;
import com.google.common.collect.testing.TestStringMapGenerator;
import com.google.common.collect.testing.features.CollectionFeature;
import com.google.common.collect.testing.features.CollectionSize;
import com.google.common.collect.testing.features.MapFeature;
import java.util.Collections;
import java.util.Map;
import java.util.stream.Stream;
import junit.framework.TestCase;
import junit.framework.TestSuite;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.DynamicContainer;
import org.junit.jupiter.api.DynamicNode;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;

/** Guava's suite for a {@code ConcurrentMap}. */
@SuppressWarnings("JdkObsolete") // Guava builds its suite from JUnit 3 tests.
class CacheMapTest {
  @AutoClose private final OffHeapCache cache = Caches.of("slab", MIB).build();

  @TestFactory
  DynamicNode aViewIsAConcurrentMap() {
    TypedCache<String, String> view = cache.typed("map", Codec.STRING, Codec.STRING);
    cache.typed("other", Codec.STRING, Codec.STRING).put("one", "of another view");
    return nodeOf(
        ConcurrentMapTestSuiteBuilder.using(
                new TestStringMapGenerator() {
                  @Override
                  protected Map<String, String> create(Map.Entry<String, String>[] entries) {
                    view.clear();
                    Stream.of(entries)
                        .forEach(entry -> view.asMap().put(entry.getKey(), entry.getValue()));
                    return view.asMap();
                  }
                })
            .named("asMap")
            .withFeatures(
                MapFeature.GENERAL_PURPOSE,
                CollectionFeature.SUPPORTS_ITERATOR_REMOVE,
                CollectionSize.ANY)
            .createTestSuite());
  }

  private static DynamicNode nodeOf(junit.framework.Test test) {
    return test instanceof TestSuite suite
        ? DynamicContainer.dynamicContainer(
            suite.getName(), Collections.list(suite.tests()).stream().map(CacheMapTest::nodeOf))
        : DynamicTest.dynamicTest(test.toString(), ((TestCase) test)::runBare);
  }
}
