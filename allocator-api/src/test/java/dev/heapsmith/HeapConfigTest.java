package dev.heapsmith;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HeapConfigTest {
  private final HeapConfig.Builder builder = HeapConfig.builder("cache");

  @Test
  void theDefaultsAreThoseOfTheManual() {
    HeapConfig config = builder.build();
    assertThat(config.maxSize()).isEqualTo(Long.MAX_VALUE);
    assertThat(config.chunkSize()).isEqualTo(2 << 20);
    assertThat(config.largeBlocks()).isEqualTo(HeapConfig.LargeBlocks.RETAINED);
    assertThat(config.threadSafe()).isTrue();
    assertThat(config.purgeDelay()).hasSeconds(1);
  }

  @Test
  void toBuilderKeepsEverythingAndLeavesTheOriginal() {
    HeapErrorHandler handler = HeapErrorHandler.evicting(() -> false);
    HeapConfig first = builder.maxSize(4096).errorHandler(handler).option("fit", "best").build();
    HeapConfig second = first.toBuilder().maxSize(8192).build();
    assertThat(first.maxSize()).isEqualTo(4096);
    assertThat(second.errorHandler()).isSameAs(handler);
    assertThat(second.options()).isEqualTo(Map.of("max-size", "8192", "fit", "best"));
  }

  @ParameterizedTest
  @CsvSource({"0,PT0S", "250ms,PT0.25S", "1.5 S,PT1.5S", "5min,PT5M", "1h,PT1H"})
  void delaysHaveUnits(String text, Duration delay) {
    assertThat(builder.option("purge-delay", text).build().purgeDelay()).isEqualTo(delay);
  }

  @ParameterizedTest
  @CsvSource({
    "max-size,0,none",
    "chunk-size,8,at least 16",
    "purge-delay,5,250ms",
    "thread-safe,yes,'true, false'",
    "large-blocks,x,'retained, direct'"
  })
  void aBadValueNamesItsKeyAndWhatIsValid(String key, String value, String valid) {
    assertThatThrownBy(() -> builder.option(key, value))
        .isInstanceOf(HeapConfigException.class)
        .hasMessageContainingAll(key, "heap 'cache'", valid);
  }

  @Test
  void aNameHasNoDots() {
    assertThatThrownBy(() -> HeapConfig.builder("my.cache")).hasMessageContaining("no dots");
  }

  @Test
  void withNoStrategyTheErrorNamesTheJarToAdd() {
    assertThatThrownBy(() -> Heaps.create(builder.build()))
        .isInstanceOf(HeapConfigException.class)
        .hasMessageContaining("dev.heapsmith:allocator-slab");
  }
}
