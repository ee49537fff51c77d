package dev.heapsmith.tests;

import static dev.heapsmith.tests.Configs.KIB;
import static dev.heapsmith.tests.Configs.MIB;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import com.google.common.base.Splitter;
import dev.heapsmith.AllocationFailure;
import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfigException;
import dev.heapsmith.HeapExhaustedException;
import dev.heapsmith.Heaps;
import dev.heapsmith.handles.Handles;
import dev.heapsmith.pool.Capacity;
import dev.heapsmith.pool.ObjectPool;
import dev.heapsmith.pool.Struct;
import dev.heapsmith.testkit.Concurrently;
import dev.heapsmith.testkit.HeapContract;
import java.io.File;
import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;
import org.junit.platform.launcher.listeners.SummaryGeneratingListener;
import org.junit.platform.launcher.listeners.TestExecutionSummary;

/** What only a JVM of its own can show. */
class JvmTest {
  @ParameterizedTest
  @ValueSource(strings = {Programs.NATIVE_ACCESS, "--illegal-native-access=deny"})
  void nothingIsPrintedAndAForgottenHeapLetsTheJvmExit(String option, @TempDir Path folder) {
    assertThat(
            Programs.run(Programs.java(List.of(option), UsesEverything.class, folder.toString())))
        .isEmpty();
  }

  @Test
  void withNoOptionTheJvmsOwnWarningNamesTheFlag(@TempDir Path folder) {
    String output = Programs.run(Programs.java(List.of(), UsesEverything.class, folder.toString()));
    assertThat(output).contains(Programs.NATIVE_ACCESS);
    assertThat(Programs.withoutJvmWarning(output)).isEmpty();
  }

  @Test
  void givingBackAGibibyteStopsTheWorldOnceAtMost() {
    assertThat(
            Programs.run(
                    Programs.java(
                        List.of(Programs.NATIVE_ACCESS, "-Xlog:handshake"), GivesBack.class))
                .lines()
                .filter(line -> line.contains("CloseScopedMemory")))
        .hasSize(1);
  }

  @ParameterizedTest
  @ValueSource(strings = {"slab", "tlsf", "debug"})
  void theFirstCallsFitTheSmallestStack(String type) {
    assertThat(
            Programs.run(Programs.java(List.of(Programs.NATIVE_ACCESS), OnASmallStack.class, type)))
        .isEqualTo("done\n");
  }

  static final class OnASmallStack {
    public static void main(String[] args) {
      Heap heap = Heaps.create(Configs.of(args[0], 0).build());
      Handles handles = Handles.create(heap.config());
      Runnable calls =
          () -> {
            heap.free(heap.realloc(heap.malloc(64), 4 * MIB));
            handles.set(JAVA_LONG, handles.malloc(8), 0, 1L);

            System.out.println("done");
          };
      Thread.ofPlatform().stackSize(1).start(calls);
    }
  }

  static final class GivesBack {
    public static void main(String[] args) {
      try (Heap heap = Heaps.create(Configs.of("slab", 0).build())) {
        LongStream.of(Configs.allocate(heap, 65_536, 16 * KIB)).forEach(heap::free);
        assertThat(heap.trim()).isGreaterThanOrEqualTo(1024 * MIB);
      }
    }
  }

  @Test
  void theContractHoldsWithoutNativeAccessAndSoWithoutTables() {
    assertThat(
            Programs.run(
                Programs.java(List.of("--illegal-native-access=deny"), WithoutTables.class)))
        .isEmpty();
  }

  static final class WithoutTables extends HeapContract {
    WithoutTables() {
      super("slab");
    }

    public static void main(String[] args) {
      SummaryGeneratingListener tests = new SummaryGeneratingListener();
      LauncherFactory.create()
          .execute(
              LauncherDiscoveryRequestBuilder.request()
                  .selectors(DiscoverySelectors.selectClass(WithoutTables.class))
                  .build(),
              tests);
      assertThat(tests.getSummary().getFailures())
          .map(TestExecutionSummary.Failure::getException)
          .isEmpty();
      assertThat(tests.getSummary().getTestsSucceededCount()).isGreaterThan(50);
    }
  }

  @Test
  void theMonitoringModulesAreOptional() {
    assertThat(
            Programs.run(
                Programs.java(
                    List.of(
                        Programs.NATIVE_ACCESS, "--limit-modules=java.base,java.xml,java.naming"),
                    Unmonitored.class)))
        .isEmpty();
  }

  static final class Unmonitored {
    public static void main(String[] args) {
      try (Heap heap = Heaps.create(Configs.of("slab", 0).maxSize(MIB).build())) {
        heap.free(heap.malloc(100));
        assertThat(heap.tryMalloc(2 * MIB, 1)).isZero();
      }
      assertThatThrownBy(() -> Heaps.create(Configs.of("slab jmx=true", 0).build()))
          .isInstanceOf(HeapConfigException.class)
          .hasMessageContaining("java.management");
    }
  }

  static final class UsesEverything {
    record Quote(@Capacity(8) String symbol, double price) {}

    public static void main(String[] args) {
      Configs.all()
          .forEach(
              type -> {
                for (boolean decorated : new boolean[] {false, true}) {
                  Heap heap =
                      Heaps.create(
                          Configs.of(type, 64)
                              .option("debug", decorated)
                              .option("jmx", decorated)
                              .option("record", decorated ? Path.of(args[0], type) : "off")
                              .build());
                  ObjectPool<Quote> quotes = ObjectPool.in(Struct.of(Quote.class), heap);
                  long quote = quotes.create(new Quote("ACME", 1.5));
                  Concurrently.run(
                      1, thread -> heap.free(heap.reallocate(heap.allocateFrom("hello"), 50)));
                  heap.trim();
                  assertThat(quotes.get(quote).symbol()).isEqualTo("ACME");
                }
              });
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"--illegal-native-access=deny", Programs.NATIVE_ACCESS})
  @EnabledOnOs(OS.LINUX)
  void realExhaustionIsAFailureOfTheSource(String option) {
    List<String> command =
        new ArrayList<>(
            List.of("bash", "-c", "ulimit -v 2000000 && MALLOC_ARENA_MAX=1 exec \"$@\"", "bash"));
    command.addAll(
        Programs.java(
            List.of(option, "-Xmx64m", "-XX:+UseSerialGC", "-XX:CompressedClassSpaceSize=64m"),
            Exhausts.class));
    assertThat(Programs.run(command)).isEmpty();
  }

  static final class Exhausts {
    public static void main(String[] args) {
      Configs.all()
          .forEach(
              type -> {
                try (Heap heap = Heaps.create(Configs.of(type, 200 * MIB).build())) {
                  List<Long> blocks = Configs.fill(heap, 200 * MIB);
                  assertThat(
                          catchThrowableOfType(
                                  HeapExhaustedException.class, () -> heap.malloc(200 * MIB))
                              .reason())
                      .isEqualTo(AllocationFailure.Reason.SOURCE);
                  heap.free(blocks.getFirst());
                  heap.malloc(200 * MIB);
                }
              });
    }
  }

  @Test
  void aForgottenHeapKeepsNoClassLoaderAlive() {
    assertThat(
            Programs.run(
                Programs.java(List.of("--enable-native-access=ALL-UNNAMED"), Redeploys.class)))
        .isEmpty();
  }

  static final class Redeploys {
    public static void main(String[] args) throws Exception {
      WeakReference<ClassLoader> loader = deploy();
      Concurrently.await(
          "the class loader is collected",
          () -> {
            System.gc();
            return loader.refersTo(null);
          });
    }

    private static WeakReference<ClassLoader> deploy() throws Exception {
      List<URL> urls = new ArrayList<>();
      for (String entry :
          Splitter.on(File.pathSeparator).split(System.getProperty("java.class.path"))) {
        urls.add(Path.of(entry).toUri().toURL());
      }
      try (URLClassLoader loader =
          new URLClassLoader(urls.toArray(URL[]::new), ClassLoader.getPlatformClassLoader())) {
        Thread.currentThread().setContextClassLoader(loader);
        loader.loadClass(Application.class.getName()).getMethod("run").invoke(null);
        Thread.currentThread().setContextClassLoader(null);
        return new WeakReference<>(loader);
      }
    }
  }

  public static final class Application {
    private Application() {}

    public static void run() {
      Configs.all()
          .forEach(type -> Configs.allocate(Heaps.create(Configs.of(type, 64).build()), 10, 64));
      Heaps.create(Configs.of("debug", 0).build()).malloc(1);
    }
  }
}
