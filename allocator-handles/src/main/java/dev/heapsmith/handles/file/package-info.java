/**
 * A heap in a file, whose format is in {@code docs/files.md}.
 *
 * <p>A block exists because one byte marks it. That byte is stored after the block's record, and
 * cleared before its memory is freed, so a kill at any instruction leaves a whole heap. All else is
 * derived when the file is opened.
 *
 * <p>{@link dev.heapsmith.handles.file.Opening} decides what becomes of a file that was left in any
 * state, and makes a {@link dev.heapsmith.handles.file.HeapFile} of it. That one's {@link
 * dev.heapsmith.handles.file.FileSource} gives the heap its chunks. No block is moved within a file
 * to make it smaller: {@link dev.heapsmith.handles.file.FileCopy} writes a new one, for a backup
 * and for a lower limit alike.
 */
@NullMarked
package dev.heapsmith.handles.file;

import org.jspecify.annotations.NullMarked;
