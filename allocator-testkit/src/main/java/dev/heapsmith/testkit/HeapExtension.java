package dev.heapsmith.testkit;

import dev.heapsmith.Heap;
import dev.heapsmith.debug.DebugHeap;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;

/**
 * Gives a test a debug heap of its own, as a {@link Heap} or {@link DebugHeap} parameter, and fails
 * that test if it leaks or damages a block. Its {@code @BeforeEach} and {@code @AfterEach} methods
 * get the same heap. The heap is configured under the name {@code test}.
 *
 * {@snippet :
 * @ExtendWith(HeapExtension.class)
 * class ParserTest {
 *   @Test
 *   void freesItsBuffers(Heap heap) {
 *     new Parser(heap).parse("...");
 *   }
 * }
 * }
 */
public final class HeapExtension implements ParameterResolver, AfterEachCallback {
  private static final ExtensionContext.Namespace NAMESPACE =
      ExtensionContext.Namespace.create(HeapExtension.class);

  /** For JUnit. */
  public HeapExtension() {}

  @Override
  public ExtensionContextScope getTestInstantiationExtensionContextScope(ExtensionContext root) {
    return ExtensionContextScope.TEST_METHOD;
  }

  @Override
  public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
    Class<?> type = parameter.getParameter().getType();
    return (type == Heap.class || type == DebugHeap.class) && context.getTestMethod().isPresent();
  }

  @Override
  public Object resolveParameter(ParameterContext parameter, ExtensionContext context) {
    Heap heap =
        context
            .getStore(NAMESPACE)
            .getOrComputeIfAbsent(Heap.class, key -> DebugHeaps.open(), Heap.class);
    return parameter.getParameter().getType() == Heap.class ? heap : DebugHeap.of(heap);
  }

  @Override
  public void afterEach(ExtensionContext context) {
    Heap heap = context.getStore(NAMESPACE).remove(Heap.class, Heap.class);
    if (heap != null) {
      DebugHeaps.closeClean(heap, "");
    }
  }
}
