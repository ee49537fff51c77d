package dev.heapsmith.tests.model;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;

import dev.heapsmith.HeapExhaustedException;
import dev.heapsmith.tests.Starvation;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.OptionalLong;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.function.IntConsumer;
import java.util.function.LongSupplier;
import java.util.random.RandomGenerator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The run of one seed: its heaps, its steps, and the checks between them. */
final class Run {
  private static final int STEPS = 150;
  private static final int STEPS_PER_AUDIT = 25;
  private static final int LINES_OF_STORY = 40;

  final RandomGenerator random;
  final Turns turns = new Turns();
  final Intrusions intrusions = new Intrusions(this);
  final Subjects subjects;

  /** The heaps that are open, or closed and not yet left to the collector. */
  final List<Subject> heaps = new ArrayList<>();

  /** The families of the heaps whose {@code close} is under way. */
  final List<Subject.Hierarchy> closing = new ArrayList<>();

  int step;

  private final Set<Hazard> hazards = EnumSet.noneOf(Hazard.class);
  private final List<Operation> operations = new ArrayList<>();
  private final NavigableMap<Long, Block> byAddress = new TreeMap<>();
  private final Deque<String> story = new ArrayDeque<>();
  private int starvationsLeft;
  private volatile AssertionError failure;

  Run(long seed, Set<Hazard> allowed) {
    random = new SplittableRandom(seed);
    subjects = new Subjects(this);
    for (Hazard hazard : Hazard.values()) {
      if (chance(hazard.shareOfRuns) && allowed.contains(hazard)) {
        hazards.add(hazard);
      }
    }
    starvationsLeft = has(Hazard.FULL_JAVA_HEAP) ? 1 : has(Hazard.STACK_OVERFLOWS) ? 3 : 0;
    // Runs differ in their mix, so that some pile up what others never let grow.
    for (Operation operation : Operation.values()) {
      int emphasis = operation == Operation.ALLOCATE ? 1 : oneOf(0, 1, 1, 3);
      operations.addAll(Collections.nCopies(operation.weight * emphasis, operation));
    }
  }

  /** Throws {@link AssertionError} if a heap breaks a promise. */
  void execute() {
    try (turns) {
      turns.handOn(this::takeSteps);
    } catch (AssertionError perhapsAConsequence) {
      throw failure != null ? failure : perhapsAConsequence;
    }
  }

  private void takeSteps() {
    for (step = 0; step < STEPS; step++) {
      if (usableHeaps().isEmpty()) {
        open(null);
      }
      Subject subject = oneOf(usableHeaps());
      if (chance(0.05)) {
        turns.handOn(() -> operate(subject));
      } else {
        operate(subject);
      }
      boolean raced = intrusions.hasWaiter();
      intrusions.endStep();
      if (raced || (step + 1) % STEPS_PER_AUDIT == 0) {
        intrusions.without(() -> usableHeaps().forEach(this::audit));
      }
      if (failure != null) {
        throw failure;
      }
    }
    intrusions.without(this::closeAll);
  }

  /** Draws an operation and runs it, mostly on a given heap. */
  void operate(Subject likely) {
    List<Subject> usable = usableHeaps();
    if (!usable.isEmpty() && failure == null) {
      Subject subject = likely.isUsable() && chance(0.7) ? likely : oneOf(usable);
      subject.hierarchy.operationsUnderWay++;
      oneOf(operations).apply(this, subject);
      subject.hierarchy.operationsUnderWay--;
    }
  }

  /**
   * Makes a call of a heap. Returns nothing if it was refused, or ended by a fault of the model's.
   */
  OptionalLong call(Subject subject, LongSupplier call) {
    try {
      return OptionalLong.of(call.getAsLong());
    } catch (HeapExhaustedException | Intrusions.HandlerFault refused) {
      note("refused");
      return OptionalLong.empty();
    } catch (Error e) {
      if (!Intrusions.isInjected(e)) {
        throw e;
      }
      note("the call of", subject, "ends in the Error");
      return OptionalLong.empty();
    }
  }

  /** Like {@link #call}, for one that may be cut short and made again any number of times. */
  OptionalLong callOrStarve(Subject subject, LongSupplier call) {
    if (starvationsLeft == 0 || turns.waiting() > 0 || !chance(0.02)) {
      return call(subject, call);
    }
    starvationsLeft--;
    Starvation starvation = has(Hazard.FULL_JAVA_HEAP) ? Starvation.JAVA_HEAP : Starvation.STACK;
    subject.hierarchy.mayHaveLeaked = true;
    subject.hierarchy.wasStarved = true;
    OptionalLong[] result = new OptionalLong[1];
    IntConsumer report = errors -> note(errors, "attempts ran out of", starvation);
    intrusions.without(() -> result[0] = call(subject, () -> starvation.call(call, report)));
    return result[0];
  }

  /** Runs checks inside a source or a handler, where the heap might swallow their failure. */
  void checkAside(Runnable checks) {
    try {
      checks.run();
    } catch (AssertionError | RuntimeException e) {
      if (failure == null) {
        failure = e instanceof AssertionError failed ? failed : new AssertionError(e);
      }
    }
  }

  Block newBlock(Subject owner, long id, long size, long alignment) {
    return new Block(owner, id, size, alignment, random.nextLong());
  }

  /** Books a block that is new or has changed its size, and writes to it. */
  void adopt(Block block) {
    block.checkSize(block.size);
    putBack(block);
    block.write();
  }

  /** Takes a random block out of the books, so that no intruder uses it. Null if there is none. */
  Block takeOut(Subject subject) {
    if (subject.blocks.isEmpty()) {
      return null;
    }
    // The largest of a few, as large blocks are rare and have paths of their own.
    int index = random.nextInt(subject.blocks.size());
    for (int more = oneOf(0, 0, 3, 30); more > 0; more--) {
      int other = random.nextInt(subject.blocks.size());
      index = subject.blocks.get(other).size > subject.blocks.get(index).size ? other : index;
    }
    Collections.swap(subject.blocks, index, subject.blocks.size() - 1);
    Block block = subject.blocks.removeLast();
    byAddress.remove(block.id, block);
    block.check();
    return block;
  }

  void putBack(Block block) {
    block.owner.blocks.add(block);
    if (block.owner.handles == null) {
      Map.Entry<Long, Block> below = byAddress.lowerEntry(block.id + Math.max(1, block.size));
      if (below != null && below.getKey() + Math.max(1, below.getValue().size) > block.id) {
        throw new AssertionError("blocks overlap: " + block + ", and " + below.getValue());
      }
      byAddress.put(block.id, block);
    }
  }

  /** Opens a heap, nested in {@code parent} unless that is null. */
  void open(Subject parent) {
    intrusions.without(() -> heaps.add(subjects.open(parent)));
  }

  void close(Subject subject) {
    subject.closed = true;
    byAddress.values().removeIf(block -> !block.owner.isUsable());
    closing.add(subject.hierarchy);
    subject.heap.close();
    closing.removeLast();
  }

  boolean isClosing(Subject.Hierarchy hierarchy) {
    return closing.contains(hierarchy);
  }

  private void audit(Subject subject) {
    note("audit", subject);
    subject.blocks.forEach(Block::check);
    subject.heap.verify();
    if (!subject.hierarchy.mayHaveLeaked && !subject.hasHadChildren) {
      assertEquals(
          subject.blocks.size() + subject.unbookedBlocks,
          subject.heap.stats().liveBlocks(),
          "live blocks");
    }
    long size = Math.min(48, subject.largestBlock);
    if (subject.canGrowBy(size)) {
      long id = subject.tryMalloc(size);
      assertNotEquals(0, id, "a heap with room refuses");
      subject.free(id);
    }
  }

  private void closeAll() {
    for (Subject subject : heaps.reversed()) {
      close(subject);
      // A source may lose track of a chunk if the stack or the Java heap runs out inside it.
      if (!subject.hierarchy.wasStarved) {
        assertEquals(0, subject.borrowed.getAsLong(), "bytes that a closed heap has kept");
      }
    }
  }

  List<Subject> usableHeaps() {
    return heaps.stream().filter(Subject::isUsable).toList();
  }

  boolean has(Hazard hazard) {
    return hazards.contains(hazard);
  }

  boolean chance(double probability) {
    return random.nextDouble() < probability;
  }

  @SafeVarargs
  final <T> T oneOf(T... choices) {
    return choices[random.nextInt(choices.length)];
  }

  <T> T oneOf(List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }

  /** Adds a line to the story, indented by the calls that it happens inside. */
  void note(Object... words) {
    if (failure == null) {
      StringBuilder line = new StringBuilder().append(step).repeat("    ", turns.waiting());
      Stream.of(words).forEach(word -> line.append(' ').append(word));
      story.add(line.toString());
    }
  }

  /** Returns how the heaps were made, and the last things that happened. */
  String story() {
    List<String> lines = List.copyOf(story);
    return IntStream.range(0, lines.size())
        .filter(i -> i >= lines.size() - LINES_OF_STORY || lines.get(i).contains("{"))
        .mapToObj(lines::get)
        .collect(Collectors.joining("\n", hazards + "\n", ""));
  }
}
