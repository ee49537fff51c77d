package dev.heapsmith.tests.model;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.InvalidBlockException;
import dev.heapsmith.handles.Handles;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.LongSupplier;

/** What a caller can do to a heap, and what it expects. One that does not apply does nothing. */
enum Operation {
  ALLOCATE(20) {
    @Override
    void apply(Run run, Subject subject) {
      long size = drawSize(run, subject);
      boolean aligned = !subject.isPool() && run.chance(0.1);
      run.note("allocate", size, "of", subject);
      allocate(run, subject, size, aligned ? run.oneOf(64, 4096) : 1);
    }
  },

  /** Fills pages and chunks, and brings a heap to its limit. */
  ALLOCATE_MANY(2) {
    @Override
    void apply(Run run, Subject subject) {
      long size = Math.min(subject.largestBlock, run.oneOf(48, 64, 500, 3000, 40_000));
      int count = 1 + run.random.nextInt(run.turns.waiting() > 0 ? 20 : 200);
      run.note("allocate", count, "times", size, "of", subject);
      boolean served = true;
      for (int i = 0; i < count && served; i++) {
        served = allocate(run, subject, size, 1);
      }
    }
  },

  /** Spreads small blocks over many chunks, and books only a sample of them. */
  ALLOCATE_BURST(1) {
    @Override
    void apply(Run run, Subject subject) {
      long size = subject.isPool() ? subject.largestBlock : run.oneOf(64, 256, 1000);
      if (run.turns.waiting() > 0 || !run.chance(0.3)) {
        return;
      }
      // Under debug each block also takes 400 bytes of the Java heap, which is kept small here.
      long least = subject.heap.config().option("debug").equals(Optional.of("true")) ? 1024 : 128;
      long count =
          run.random.nextLong(1, 3 << 20)
              / Math.max(Math.max(size, least), subject.heap.config().minAllocSize());
      run.note("allocate a burst of", count, "times", size, "of", subject);
      run.intrusions.without(
          () -> {
            for (int i = 0; i < count; i++) {
              long id = subject.tryMalloc(size);
              if (id == 0) {
                return;
              } else if (i % 100 == 0) {
                run.adopt(run.newBlock(subject, id, size, 1));
              } else {
                subject.unbookedBlocks++;
              }
            }
          });
    }
  },

  FREE(12) {
    @Override
    void apply(Run run, Subject subject) {
      Block block = run.takeOut(subject);
      if (block != null) {
        run.note("free", block.size, "of", subject);
        free(run, block);
      }
    }
  },

  /** Leaves pages and chunks empty or sparse. */
  FREE_MANY(2) {
    @Override
    void apply(Run run, Subject subject) {
      int kept = subject.blocks.size() / run.oneOf(2, 8, 1000);
      run.note("free all but", kept, "blocks of", subject);
      while (subject.blocks.size() > kept && !run.intrusions.hasWaiter()) {
        free(run, run.takeOut(subject));
      }
    }
  },

  REALLOCATE(12) {
    @Override
    void apply(Run run, Subject subject) {
      Block block = run.takeOut(subject);
      if (block == null) {
        return;
      }
      long near = Math.min(6 << 20, (long) (block.size * run.random.nextDouble(0.5, 2.5)));
      long size = run.chance(0.5) ? drawSize(run, subject) : Math.min(subject.largestBlock, near);
      long id = 0;
      if (block.pin == null && run.intrusions.allowsRequest(subject, size)) {
        run.note("realloc", block.size, "to", size, "of", subject);
        LongSupplier call =
            subject.handles != null
                ? () -> subject.handles.realloc(block.id, size)
                : run.chance(0.7)
                    ? () -> subject.heap.realloc(block.id, size)
                    : () -> subject.heap.reallocate(subject.heap.segment(block.id), size).address();
        id = run.callOrStarve(subject, call).orElse(0);
      }
      if (id == 0) {
        block.check();
        run.putBack(block);
      } else {
        block.id = id;
        block.checkBytesBelow(size);
        block.size = size;
        run.adopt(block);
      }
    }
  },

  RELOCATE(5) {
    @Override
    void apply(Run run, Subject subject) {
      if (subject.handles != null) {
        run.note("compact", subject);
        boolean whole = run.chance(0.5);
        run.callOrStarve(
            subject, () -> whole ? subject.handles.compact() : subject.handles.compact(20));
        return;
      }
      Block block = run.takeOut(subject);
      if (block != null) {
        run.note("relocate", block.size, "of", subject);
        block.id =
            run.callOrStarve(subject, () -> subject.heap.relocate(block.id)).orElse(block.id);
        block.check();
        run.putBack(block);
      }
    }
  },

  /** Reads and writes in bulk, and pins or unpins. */
  USE_HANDLE(5) {
    @Override
    void apply(Run run, Subject subject) {
      Block block = subject.handles != null ? run.takeOut(subject) : null;
      if (block == null) {
        return;
      }
      run.note("use a handle of", block.size, "of", subject);
      byte[] bytes = new byte[(int) Math.min(block.size, 100)];
      run.callOrStarve(subject, action(() -> subject.handles.read(block.id, 0, bytes)));
      run.callOrStarve(subject, action(() -> subject.handles.write(block.id, 0, bytes)));
      if (block.pin != null) {
        block.pin.close();
        block.pin = null;
      } else if (run.chance(0.3)) {
        run.callOrStarve(subject, action(() -> block.pin = subject.handles.pin(block.id)));
        assertEquals(block.size, block.pin.segment().byteSize(), "the size of a pin");
      }
      block.check();
      run.putBack(block);
    }
  },

  USE_ARENA(1) {
    @Override
    void apply(Run run, Subject subject) {
      long size = Math.min(subject.largestBlock, run.oneOf(16, 1000, 100_000));
      if (subject.handles != null
          || !run.chance(0.2)
          || !run.intrusions.allowsRequest(subject, size)) {
        return;
      }
      run.note("an arena takes", size, "of", subject);
      run.call(
          subject,
          action(
              () -> {
                try (Arena arena = subject.heap.openArena()) {
                  MemorySegment segment = arena.allocate(size);
                  assertEquals(0, segment.get(JAVA_BYTE, size - 1), "an arena's is not zeroed");
                  assertThrows(
                      InvalidBlockException.class,
                      () -> subject.heap.free(segment),
                      "an arena's segment was freed");
                }
              }));
    }
  },

  TRIM(3) {
    @Override
    void apply(Run run, Subject subject) {
      run.note("trim", subject);
      run.callOrStarve(subject, subject.heap::trim);
    }
  },

  RECONFIGURE(4) {
    @Override
    void apply(Run run, Subject subject) {
      // Changes take turns, so this one would wait for the thread that is waiting for it.
      if (!run.intrusions.allowsLessRoom(subject) || subject.isReconfiguring) {
        return;
      }
      Consumer<HeapConfig.Builder> change = run.subjects.drawChange(subject.heap.config().type());
      run.note("reconfigure", subject, change);
      subject.isReconfiguring = true;
      run.callOrStarve(subject, action(() -> subject.heap.reconfigure(change)));
      subject.isReconfiguring = false;
    }
  },

  FREEZE_OR_THAW(2) {
    @Override
    void apply(Run run, Subject subject) {
      if (subject.heap.isFrozen()) {
        run.note("unfreeze", subject);
        subject.frozenInStep = Integer.MAX_VALUE;
        run.callOrStarve(subject, action(subject.heap::unfreeze));
      } else if (run.chance(0.4) && run.intrusions.allowsLessRoom(subject)) {
        run.note("freeze", subject);
        subject.frozenInStep = run.step;
        run.callOrStarve(subject, action(subject.heap::freeze));
      }
    }
  },

  VERIFY(1) {
    @Override
    void apply(Run run, Subject subject) {
      run.note("verify", subject);
      run.callOrStarve(subject, action(subject.heap::verify));
    }
  },

  OPEN(2) {
    @Override
    void apply(Run run, Subject subject) {
      if (run.usableHeaps().size() < MOST_OPEN_HEAPS) {
        boolean nested = subject.handles == null && !subject.isPool() && run.chance(0.6);
        subject.hasHadChildren |= nested;
        run.open(nested ? subject : null);
      }
    }
  },

  /** Closes a heap with its blocks live, and perhaps before the heaps that are nested in it. */
  CLOSE(1) {
    @Override
    void apply(Run run, Subject subject) {
      if (subject.hierarchy.operationsUnderWay > 1 || subject.hierarchy.sourceCallsHeldUp > 0) {
        return;
      }
      run.note("close", subject);
      subject.blocks.forEach(Block::check);
      subject.staleSegments =
          subject.blocks.stream()
              .filter(_ -> subject.endsItsSegments())
              .filter(block -> block.size > 0 && (subject.handles == null || block.pin != null))
              .map(
                  block -> block.pin != null ? block.pin.segment() : subject.heap.segment(block.id))
              .limit(20)
              .toList();
      run.close(subject);
      checkClosed(run, subject);
    }
  },

  /** Tries a heap that closed earlier, whose memory may be another's by now. */
  USE_CLOSED(2) {
    @Override
    void apply(Run run, Subject subject) {
      Subject other = run.oneOf(run.heaps);
      if (!other.isUsable()
          && !run.isClosing(other.hierarchy)
          && other.hierarchy.operationsUnderWay == 0) {
        run.note("use the closed or orphaned", other);
        run.close(other);
        checkClosed(run, other);
      }
    }
  },

  COLLECT(1) {
    @Override
    void apply(Run run, Subject subject) {
      if (run.chance(0.3) && run.heaps.removeIf(other -> other.closed)) {
        run.note("collect the closed heaps");
        System.gc();
      }
    }
  };

  private static final int MOST_OPEN_HEAPS = 4;

  /** How often it is drawn, against the others. */
  final int weight;

  Operation(int weight) {
    this.weight = weight;
  }

  abstract void apply(Run run, Subject subject);

  private static long drawSize(Run run, Subject subject) {
    int most = run.oneOf(16, 128, 128, 2000, 2000, 40_000, 40_000, 600_000, 5 << 20);
    return run.random.nextLong(Math.min(most, subject.largestBlock) + 1);
  }

  private static LongSupplier action(Runnable call) {
    return () -> {
      call.run();
      return 0;
    };
  }

  /** Returns false if the request was not served. */
  private static boolean allocate(Run run, Subject subject, long size, long alignment) {
    if (!run.intrusions.allowsRequest(subject, size + alignment - 1)) {
      return false;
    }
    Heap heap = subject.heap;
    Handles handles = subject.handles;
    boolean zeroed = size < 1 << 20 && run.chance(0.25);
    LongSupplier call;
    if (handles != null) {
      call = () -> zeroed ? handles.calloc(size, alignment) : handles.malloc(size, alignment);
    } else if (zeroed) {
      call = () -> heap.allocate(size, alignment).address();
    } else if (run.chance(0.2)) {
      call = () -> heap.tryMalloc(size, alignment);
    } else {
      call = () -> alignment == 1 ? heap.malloc(size) : heap.malloc(size, alignment);
    }
    long id = run.callOrStarve(subject, call).orElse(0);
    if (id != 0) {
      Block block = run.newBlock(subject, id, size, alignment);
      block.checkZeroFrom(zeroed ? 0 : size);
      run.adopt(block);
    }
    return id != 0;
  }

  private static void free(Run run, Block block) {
    boolean[] tried = {false};
    run.callOrStarve(
        block.owner,
        () -> {
          // A free that was cut short may or may not have happened, so a caller cannot repeat it.
          boolean again = tried[0];
          tried[0] = true;
          try {
            block.owner.free(block.id);
          } catch (InvalidBlockException e) {
            if (!again) {
              throw e;
            }
          }
          return 0;
        });
    if (block.pin != null) {
      MemorySegment pinned = block.pin.segment();
      assertTrue(
          block.size == 0 || pinned.get(JAVA_BYTE, 0) == block.byteAt(0),
          "a pinned block changed at its free");
      run.call(block.owner, action(block.pin::close));
    }
  }

  private static void checkClosed(Run run, Subject subject) {
    int stride = 1 + subject.blocks.size() / 200;
    for (int i = run.random.nextInt(stride); i < subject.blocks.size(); i += stride) {
      long id = subject.blocks.get(i).id;
      assertThrows(
          IllegalStateException.class,
          () -> subject.access().set(JAVA_BYTE, id, 0, (byte) 0),
          "a closed heap takes a write");
    }
    for (MemorySegment stale : subject.staleSegments) {
      assertThrows(
          IllegalStateException.class,
          () -> stale.get(JAVA_BYTE, 0),
          "the segment of a closed heap works");
    }
  }
}
