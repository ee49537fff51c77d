package dev.heapsmith.tests.model;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.EnumSet;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs seeds until one fails. Its arguments are the first seed, how many, and the most seconds. */
public final class Model {
  private static final int WARM_UP_SEEDS = 8;

  private Model() {}

  public static void main(String[] args) {
    long first = Long.parseLong(args[0]);
    long seeds = Long.parseLong(args[1]);
    long deadline = System.nanoTime() + SECONDS.toNanos(Long.parseLong(args[2]));
    warmUp();
    long passed = 0;
    for (; passed < seeds && deadline - System.nanoTime() > 0; passed++) {
      Run run = new Run(first + passed, EnumSet.allOf(Hazard.class));
      try {
        run.execute();
      } catch (AssertionError e) {
        System.out.printf("Repeat with -Dmodel.seed=%d%n%s%n", first + passed, run.story());
        throw e;
      }
    }
    System.out.printf("%d seeds passed, from %d%n", passed, first);
  }

  /**
   * Initialises classes while there is stack and Java heap, since one that fails to initialise is
   * broken for good.
   */
  @SuppressWarnings("EmptyCatch")
  static void warmUp() {
    ((ch.qos.logback.classic.Logger) LoggerFactory.getLogger(Logger.ROOT_LOGGER_NAME))
        .setLevel(ch.qos.logback.classic.Level.OFF);
    for (int seed = 1; seed <= WARM_UP_SEEDS; seed++) {
      try {
        new Run(-seed, EnumSet.of(Hazard.INTRUDERS, Hazard.REFUSALS, Hazard.ERRORS)).execute();
      } catch (AssertionError notOfTheSeedsAskedFor) {
        // To report it would hide the seed that is to be repeated.
      }
    }
  }
}
