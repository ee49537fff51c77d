package dev.heapsmith.core.source;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;

/**
 * Detaches a thread from the JVM after the destructors of its {@code pthread} keys have run.
 *
 * <p>The JDK detaches a thread before those. An upcall from one of them attaches the thread again,
 * and the JVM then keeps it for ever, and crashes when it next looks at its stack. So each upcall
 * sets a key whose value is the {@code JavaVM} and whose destructor is JNI's {@code
 * DetachCurrentThread}, which does nothing on a thread that is not attached.
 */
@SuppressWarnings("restricted")
public final class ThreadDetacher {
  /** The index of {@code DetachCurrentThread} in JNI's invocation interface. */
  private static final int DETACH = 5;

  /** How many keys others can create later, and still have their destructors run before ours. */
  private static final int KEYS_BELOW = 32;

  private static final MemorySegment SET_SPECIFIC = Posix.find("pthread_setspecific");
  private static final long JAVA_VM = Posix.AVAILABLE ? findJavaVm() : 0;

  /** Negative if there is none. */
  private static final long KEY = JAVA_VM == 0 ? -1 : createKey(KEYS_BELOW);

  private ThreadDetacher() {}

  /** Has the calling thread detached when it ends, if an upcall may have attached it. */
  public static void detachAtExit() {
    Thread thread = Thread.currentThread();
    // An upcall attaches a thread as a daemon.
    if (KEY >= 0 && thread.isDaemon() && !thread.isVirtual()) {
      Posix.quickCall(SET_SPECIFIC, KEY, JAVA_VM, 0);
    }
  }

  private static long findJavaVm() {
    try (Arena arena = Arena.ofConfined()) {
      SymbolLookup jvm = SymbolLookup.libraryLookup(System.mapLibraryName("jvm"), arena);
      MemorySegment vm = arena.allocate(ADDRESS);
      long count = arena.allocate(JAVA_INT).address();
      Posix.call(jvm.findOrThrow("JNI_GetCreatedJavaVMs"), vm.address(), 1, count, 0, 0);
      return vm.get(JAVA_LONG, 0);
    } catch (IllegalArgumentException jvmIsNoSharedLibrary) {
      return 0;
    }
  }

  /**
   * Creates a key that leaves some lower ones free. Destructors run by rising key, for four rounds
   * at most, so in the last round ours runs only after an upcall from a lower key's.
   */
  private static long createKey(int freeBelow) {
    try (Arena arena = Arena.ofConfined()) {
      long functions = Posix.EVERYTHING.get(JAVA_LONG, JAVA_VM);
      long detach = Posix.EVERYTHING.get(JAVA_LONG, functions + DETACH * Long.BYTES);
      MemorySegment out = arena.allocate(JAVA_LONG);
      if ((int) Posix.call(Posix.find("pthread_key_create"), out.address(), detach, 0, 0, 0) != 0) {
        return -1;
      }
      long key = out.get(JAVA_LONG, 0);
      long higher = freeBelow == 0 ? -1 : createKey(freeBelow - 1);
      if (higher >= 0) {
        Posix.call(Posix.find("pthread_key_delete"), key, 0, 0, 0, 0);
      }
      return higher >= 0 ? higher : key;
    }
  }
}
