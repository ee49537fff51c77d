/** Blocks by handle: safe to race, pinned, and compacted. */
module dev.heapsmith.handles {
  requires transitive dev.heapsmith.core;
  requires static com.google.errorprone.annotations;
  requires static org.jspecify;
  requires com.google.common;
  requires org.slf4j;

  exports dev.heapsmith.handles;
  exports dev.heapsmith.handles.file to
      dev.heapsmith.cache;
  exports dev.heapsmith.handles.store to
      dev.heapsmith.cache;
}
