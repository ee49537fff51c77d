package dev.heapsmith.tests;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.Heaps;
import dev.heapsmith.testkit.HeapContract;
import java.nio.file.Path;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

/** A correct program behaves the same under every decorator. */
@ParameterizedClass
@ValueSource(
    strings = {
      "debug=true",
      "type=freelist debug=true debug-guard=5",
      "type=pool block-size=24 debug=true",
      "type=tlsf jmx=true"
    })
class DecoratedContractTest extends HeapContract {
  @TempDir Path traces;
  private int heaps;

  DecoratedContractTest(String options) {
    super("slab", (options + " debug-stack-depth=0").split(" ", -1));
  }

  @Override
  protected Heap create(HeapConfig config) {
    boolean record = config.option("jmx").isPresent();
    return Heaps.create(
        config.toBuilder()
            .option("record", record ? traces.resolve(heaps++ + ".rep") : "off")
            .build());
  }
}
