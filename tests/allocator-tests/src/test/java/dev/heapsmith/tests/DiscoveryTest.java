package dev.heapsmith.tests;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.base.Splitter;
import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapConfigException;
import dev.heapsmith.Heaps;
import dev.heapsmith.core.PlacedHeap;
import dev.heapsmith.spi.HeapProvider;
import dev.heapsmith.tlsf.TlsfProvider;
import java.io.IOException;
import java.lang.reflect.Method;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.Enumeration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ForkJoinPool;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.slf4j.LoggerFactory;

/** Field report 19. {@link ConsumerIT} covers the module path. */
class DiscoveryTest {
  private static final List<String> SHIPPED = List.of("slab", "tlsf", "freelist", "debug", "pool");
  private static final String SERVICES = "META-INF/services/" + HeapProvider.class.getName();

  @TempDir Path folder;

  public static class Guest implements HeapProvider {
    @Override
    public String name() {
      return "guest";
    }

    @Override
    public Heap create(HeapConfig config) {
      return new PlacedHeap(config, TlsfProvider::placement);
    }
  }

  public static final class Impostor extends Guest {
    @Override
    public String name() {
      return "tlsf";
    }
  }

  private void withProviders(String classNames, Runnable code) throws IOException {
    Files.createDirectories(folder.resolve(SERVICES).getParent());
    Files.writeString(folder.resolve(SERVICES), classNames);
    ContextLoader.with(folder, code);
  }

  private static List<String> names() {
    return Heaps.providers().stream().map(HeapProvider::name).toList();
  }

  @Test
  void providersAreFoundFromTheCommonPoolAndWithNoContextLoader() {
    assertThat(
            CompletableFuture.supplyAsync(DiscoveryTest::names, ForkJoinPool.commonPool()).join())
        .isEqualTo(SHIPPED);
    ContextLoader.with((ClassLoader) null, () -> assertThat(names()).isEqualTo(SHIPPED));
  }

  @Test
  void aChildLoaderAddsItsOwn() throws IOException {
    withProviders(
        Guest.class.getName(), () -> assertThat(names()).containsAll(SHIPPED).contains("guest"));
  }

  @Test
  void twoProvidersOfOneNameAreAnError() throws IOException {
    withProviders(
        Impostor.class.getName(),
        () ->
            assertThatThrownBy(Heaps::providers)
                .hasMessageContainingAll("TlsfProvider", "Impostor"));
  }

  @Test
  void aBrokenProviderFailsTheDefaultAndHidesNoOther() throws IOException {
    withProviders(
        "com.example.Missing\n" + Guest.class.getName(),
        () -> {
          assertThatThrownBy(() -> Heaps.open("cache"))
              .isInstanceOf(HeapConfigException.class)
              .hasMessageContaining("com.example.Missing");
          assertThat(names()).containsAll(SHIPPED).contains("guest");
          Heaps.create(Configs.of("guest", 0).build()).close();
        });
  }

  @Test
  void aJarShadedWithoutMergingServiceFilesNamesThatCause() throws Exception {
    // As after shading: every class is there, and only the first service file of each name.
    URL[] path =
        Stream.of(
                Heaps.class,
                PlacedHeap.class,
                TlsfProvider.class,
                Splitter.class,
                LoggerFactory.class)
            .map(type -> type.getProtectionDomain().getCodeSource().getLocation())
            .toArray(URL[]::new);
    try (URLClassLoader shaded =
        new URLClassLoader(path, ClassLoader.getPlatformClassLoader()) {
          @Override
          public Enumeration<URL> findResources(String name) throws IOException {
            return Collections.enumeration(
                Collections.list(super.findResources(name)).stream().limit(1).toList());
          }
        }) {
      Method open = shaded.loadClass(Heaps.class.getName()).getMethod("open", String.class);
      ContextLoader.with(
          shaded,
          () ->
              assertThatThrownBy(() -> open.invoke(null, "cache"))
                  .cause()
                  .hasMessageContaining("shaded without merging service files"));
    }
  }
}
