package dev.heapsmith.tests;

import com.google.common.collect.Lists;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.testkit.HeapContract;
import java.util.List;
import java.util.random.RandomGenerator;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

@ParameterizedClass
@MethodSource("combinations")
class FreeListContractTest extends HeapContract {
  private static final List<List<String>> CHOICES =
      List.of(List.of("first", "best"), List.of("top-down", "bottom-up"), List.of("true", "false"));

  FreeListContractTest(List<String> choice) {
    super("freelist", "fit=" + choice.get(0), "split=" + choice.get(1), "combine=" + choice.get(2));
  }

  static List<List<String>> combinations() {
    return Lists.cartesianProduct(CHOICES);
  }

  @Override
  protected void reconfigureAtRandom(HeapConfig.Builder config, RandomGenerator random) {
    List<String> choice = combinations().get(random.nextInt(8));
    config
        .option("fit", choice.get(0))
        .option("split", choice.get(1))
        .option("combine", choice.get(2));
  }
}
