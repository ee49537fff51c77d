/** What handles and the cache share: a heap whose blocks move, and the file that may hold it. */
@NullMarked
package dev.heapsmith.handles.store;

import org.jspecify.annotations.NullMarked;
