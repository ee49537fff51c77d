package dev.heapsmith.testkit;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.Heaps;
import java.util.List;
import java.util.random.RandomGenerator;
import org.junit.jupiter.api.Nested;

/**
 * Tests a strategy against every rule that heaps promise. Extend it, and name the provider:
 *
 * {@snippet :
 * class BuddyContractTest extends HeapContract {
 *   BuddyContractTest() {
 *     super("buddy");
 *   }
 * }
 * }
 *
 * <p>A strategy with a {@code block-size} option is taken to be a pool, and is asked for no more.
 * The tests of arenas are skipped where the JVM denies native access.
 */
public abstract class HeapContract {
  private final String type;
  private final List<String> options;

  /**
   * Names what to test.
   *
   * @param options for every heap that is tested, each as {@code key=value}
   */
  protected HeapContract(String type, String... options) {
    this.type = type;
    this.options = List.of(options);
  }

  /** Creates a heap to test. */
  protected Heap create(HeapConfig config) {
    return Heaps.create(config);
  }

  /** Changes the strategy's own options at random, for the test that reconfigures between calls. */
  protected void reconfigureAtRandom(HeapConfig.Builder config, RandomGenerator random) {}

  /**
   * Returns how many blocks of 1,000 bytes 256 KiB must hold more than. Others' strategies may
   * round coarsely.
   */
  final int smallBlocksInALargeOne() {
    return List.of("slab", "tlsf", "freelist").contains(type) ? 200 : 100;
  }

  final HeapConfig.Builder config() {
    HeapConfig.Builder config = HeapConfig.builder("contract").type(type);
    for (String option : options) {
      int equals = option.indexOf('=');
      config.option(option.substring(0, equals), option.substring(equals + 1));
    }
    return config;
  }

  @Nested
  final class Rule1Blocks extends BlockRules {
    Rule1Blocks() {
      super(HeapContract.this);
    }
  }

  @Nested
  final class Rule2FailedCalls extends FailedCallRules {
    Rule2FailedCalls() {
      super(HeapContract.this);
    }
  }

  @Nested
  final class Rule3BadFrees extends BadFreeRules {
    Rule3BadFrees() {
      super(HeapContract.this);
    }
  }

  @Nested
  final class Rule4Misuse extends MisuseRules {
    Rule4Misuse() {
      super(HeapContract.this);
    }
  }

  @Nested
  final class Rule5Limits extends LimitRules {
    Rule5Limits() {
      super(HeapContract.this);
    }
  }

  @Nested
  final class Rule6Hoarding extends HoardingRules {
    Rule6Hoarding() {
      super(HeapContract.this);
    }
  }

  @Nested
  final class Rule7Handlers extends HandlerRules {
    Rule7Handlers() {
      super(HeapContract.this);
    }
  }

  @Nested
  final class Rule8Purging extends PurgeRules {
    Rule8Purging() {
      super(HeapContract.this);
    }
  }

  @Nested
  final class Rule9Threads extends ThreadRules {
    Rule9Threads() {
      super(HeapContract.this);
    }
  }

  @Nested
  final class Rule10Stats extends StatsRules {
    Rule10Stats() {
      super(HeapContract.this);
    }
  }

  @Nested
  final class Rule11Errors extends ErrorRules {
    Rule11Errors() {
      super(HeapContract.this);
    }
  }

  @Nested
  final class Rule12Access extends AccessRules {
    Rule12Access() {
      super(HeapContract.this);
    }
  }

  @Nested
  final class Rule13IdleMemory extends IdleMemoryRules {
    Rule13IdleMemory() {
      super(HeapContract.this);
    }
  }

  @Nested
  final class Model extends ModelRules {
    Model() {
      super(HeapContract.this);
    }
  }
}
