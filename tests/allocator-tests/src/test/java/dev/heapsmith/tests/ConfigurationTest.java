package dev.heapsmith.tests;

import static dev.heapsmith.tests.Configs.MIB;
import static java.nio.charset.StandardCharsets.UTF_16;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapConfigException;
import dev.heapsmith.Heaps;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import javax.management.Attribute;
import javax.management.MBeanServer;
import javax.management.ObjectName;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ConfigurationTest {
  @TempDir Path folder;

  private void file(String text) throws IOException {
    System.setProperty(
        "heapsmith.config", Files.writeString(folder.resolve("my.properties"), text).toString());
  }

  @AfterEach
  void clearProperties() {
    System.getProperties().keySet().removeIf(key -> key.toString().startsWith("heapsmith."));
  }

  @Test
  void propertiesLieOverTheFileAndNamesOverDefaults() throws IOException {
    file(
        "heapsmith.cache.type=tlsf\nheapsmith.cache.max-size=1m\nheapsmith.default.chunk-size=64k\nheapsmith.other.chunk-size=32k\n");
    System.setProperty("heapsmith.cache.max-size", "2m");
    System.setProperty("heapsmith.default.type", "freelist");
    assertThat(HeapConfig.load("cache").options())
        .isEqualTo(Map.of("type", "tlsf", "max-size", "2m", "chunk-size", "64k"));
  }

  @Test
  void theClassPathsFileIsReadUnlessAnotherIsNamed() throws IOException {
    Files.writeString(folder.resolve("heapsmith.properties"), "heapsmith.cache.max-size=3m");
    ContextLoader.with(
        folder, () -> assertThat(HeapConfig.load("cache").maxSize()).isEqualTo(3 * MIB));
    file("");
    ContextLoader.with(folder, () -> assertThat(HeapConfig.load("cache").options()).isEmpty());
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "\uFEFFheapsmith.cache.max-size=64m",
        "heapsmith.cache.maxSize=\"64m\"",
        "heapsmith.default.max_size = '64 MB'",
        "heapsmith.cache.max-size = 64 MB \r\n\r\n",
        "  HeapSmith.Cache.MAX-SIZE:\t64MiB\r",
        "# é\nheapsmith.cache.max-size 65536k",
        "heapsmith.cache.max-size=64m\nheapsmith.cache.max-size=64m"
      })
  void aFileAsPeopleSaveItReadsLikeACleanOne(String text) throws IOException {
    file(text);
    assertThat(HeapConfig.load("cache").maxSize()).isEqualTo(64 * MIB);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "heapsmith.cache.max-size=1,500 MB | no comma",
        "heapsmith.cache.max-size= | write a size",
        "heapsmith.cache.maxsize=1m | max-size, min-alloc-size",
        "heapsmith.default.max-sise=1m | no strategy takes it",
        "heapsmith.cache.max-size=150% | at most 100%",
        "'heapsmith.cache.max_size=1m\nheapsmith.cache.maxSize=2m' | set twice",
        "heapsmith.max-size=1m | heapsmith.NAME.KEY",
        "cache.max-size=1m | heapsmith.NAME.KEY",
        "heapsmith.cache.fit=best | a slab heap takes",
        "heapsmith.default.fit=worst | first, best",
        "heapsmith.cache.type=tslf | debug, freelist, pool, slab, tlsf",
        "'heapsmith.cache.max-size=1m\nheapsmith.cache.max-size=2m' | set twice"
      })
  void aMistakeNamesItsOriginAndTheChoices(String text, String hint) throws IOException {
    file(text);
    assertThatThrownBy(() -> Heaps.open("cache"))
        .isInstanceOf(HeapConfigException.class)
        .hasMessageContainingAll("my.properties", hint);
  }

  @Test
  void aLimitInAFileThatIsNotUtf8IsNotIgnored() throws IOException {
    file("");
    Files.writeString(folder.resolve("my.properties"), "heapsmith.cache.max-size=1m", UTF_16);
    assertThatThrownBy(() -> Heaps.open("cache")).hasMessageContaining("in UTF-8");
  }

  @Test
  void aShareIsOfTheMemoryThatTheJvmMayUse() {
    long total =
        ManagementFactory.getPlatformMXBean(com.sun.management.OperatingSystemMXBean.class)
            .getTotalMemorySize();
    assertThat(HeapConfig.builder("cache").option("maxSize", "12.5 %").build().maxSize())
        .isEqualTo(total / 8);
  }

  @Test
  void aMistypedDefaultIsWarnedOf() throws IOException {
    file("heapsmith.defualt.max-size=1m\nheapsmith.other.max-size=1m");
    assertThat(Logs.of(Heaps.class, () -> HeapConfig.load("cache")))
        .singleElement()
        .asString()
        .contains("WARN", "'defualt'");
  }

  @Test
  void jmxChangesTheLimitAndTrims() throws Exception {
    MBeanServer server = ManagementFactory.getPlatformMBeanServer();
    ObjectName bean = new ObjectName("dev.heapsmith:type=Heap,name=tested");
    try (Heap heap = Heaps.create(Configs.of("tlsf jmx=true purge-delay=never", 0).build())) {
      heap.free(heap.malloc(4 * MIB));
      server.setAttribute(bean, new Attribute("MaxSize", 8 * MIB));
      assertThatThrownBy(() -> server.setAttribute(bean, new Attribute("MaxSize", 0L)))
          .hasRootCauseExactlyInstanceOf(IllegalArgumentException.class);
      assertThatThrownBy(() -> server.setAttribute(bean, new Attribute("MaxSize", -1L)))
          .hasMessageContaining("cannot be negative");
      assertThat(heap.config().maxSize()).isEqualTo(8 * MIB);
      assertThat(server.invoke(bean, "trim", null, null)).isEqualTo(4 * MIB);
    }
  }

  @Test
  void aMissingOrHugeFileIsAnError() throws IOException {
    file("#".repeat(2 << 20));
    assertThatThrownBy(() -> Heaps.open("cache")).hasMessageContaining("limit of 1MiB");
    Files.delete(folder.resolve("my.properties"));
    assertThatThrownBy(() -> Heaps.open("cache")).hasMessageContaining("cannot read");
  }

  @Test
  void aDefaultKeyIsSkippedForAStrategyThatLacksIt() throws IOException {
    file("heapsmith.default.fit=best\nheapsmith.classic.type=freelist");
    try (Heap slab = Heaps.open("cache");
        Heap classic = Heaps.open("classic")) {
      assertThat(slab.config().option("fit")).isEmpty();
      assertThat(classic.config().option("fit")).contains("best");
    }
  }

  @Test
  void aDecoratorCannotChangeOnALiveHeap() {
    try (Heap heap = Heaps.open("cache")) {
      assertThatThrownBy(() -> heap.reconfigure(c -> c.option("debug", true)))
          .hasMessageContaining("cannot change debug");
    }
  }

  @Test
  void aHeapsTypeLimitAndTheirOriginsAreLoggedOnce() throws IOException {
    file("heapsmith.cache.max-size=64m");
    assertThat(Logs.of(Heaps.class, () -> Heaps.open("cache").close()))
        .singleElement()
        .asString()
        .contains(
            "INFO",
            "'cache'",
            "type=slab (by default)",
            "max-size=64m (heapsmith.cache.max-size in ");
  }

  @ParameterizedTest
  @CsvSource({
    "cahce,cache,1",
    "caches,cache,1",
    "page_cache,page-cache,1",
    "images,cache,0",
    "io,db,0",
    "cache,cache,0"
  })
  void aNameThatNearlyMatchesAConfiguredOneGetsAWarning(
      String opened, String configured, int warnings) throws IOException {
    file("heapsmith." + configured + ".max-size=64m");
    assertThat(Logs.of(Heaps.class, () -> Heaps.open(opened).close()))
        .filteredOn(line -> line.startsWith("WARN"))
        .hasSize(warnings)
        .allSatisfy(line -> assertThat(line).contains("'" + opened + "'", "'" + configured + "'"));
  }

  @Test
  void givenPropertiesLieOverTheFileAndABadOneIsNamed() throws IOException {
    file("heapsmith.cache.max-size=1m\nheapsmith.cache.type=tlsf");
    assertThat(HeapConfig.load("cache", Map.of("heapsmith.cache.max-size", "2m")).options())
        .isEqualTo(Map.of("max-size", "2m", "type", "tlsf"));
    assertThatThrownBy(() -> HeapConfig.load("cache", Map.of("heapsmith.cache.max-sise", "2m")))
        .hasMessageContaining("heapsmith.cache.max-sise in the given properties");
  }

  @Test
  @EnabledOnOs({OS.LINUX, OS.MAC})
  void theEnvironmentLiesBetweenTheFileAndSystemProperties() throws IOException {
    file("heapsmith.page-cache.max-size=1m\nheapsmith.page-cache.min-alloc-size=32");
    List<String> command =
        new ArrayList<>(
            List.of(
                "env",
                "HEAPSMITH_PAGE_CACHE_MAX_SIZE=2m",
                "HEAPSMITH_PAGE_CACHE_TYPE=slab",
                "HEAPSMITH_DEFAULT_PURGE_DELAY=5s",
                "HEAPSMITH_PAGE_CACHE_CHUNKSIZE=1m",
                "HEAPSMITH_SERVICE_HOST=x",
                "HEAPSMITH_VERSION=0.1.0",
                "HEAPSMITH_BAD_MAX_SIZE=much",
                "HEAPSMITH_TYPO_MAX_SISE=1m"));
    command.addAll(
        Programs.java(
            List.of(
                "-Dheapsmith.config=" + System.getProperty("heapsmith.config"),
                "-Dheapsmith.page-cache.type=tlsf"),
            Loads.class,
            "page-cache",
            "bad",
            "typo"));
    assertThat(Programs.run(command).lines())
        .satisfiesExactly(
            line ->
                assertThat(line)
                    .isEqualTo(
                        "page-cache{chunk-size=1m, max-size=2m, min-alloc-size=32, purge-delay=5s, type=tlsf}"),
            line -> assertThat(line).contains("bad value 'much'", "HEAPSMITH_BAD_MAX_SIZE"),
            line -> assertThat(line).contains("unknown key", "HEAPSMITH_TYPO_MAX_SISE"));
  }

  static final class Loads {
    public static void main(String[] names) {
      for (String name : names) {
        try {
          IO.println(HeapConfig.load(name));
        } catch (HeapConfigException e) {
          IO.println(e.getMessage());
        }
      }
    }
  }
}
