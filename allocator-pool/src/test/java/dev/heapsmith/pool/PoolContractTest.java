package dev.heapsmith.pool;

import dev.heapsmith.testkit.HeapContract;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

@ParameterizedClass
@ValueSource(strings = {"block-size=24", "block-size=1000 alignment=64"})
class PoolContractTest extends HeapContract {
  PoolContractTest(String options) {
    super("pool", options.split(" ", -1));
  }
}
