/**
 * A heap in a file, whose format is in {@code docs/files.md}.
 *
 * <p>A block exists because one byte marks it. That byte is stored after the block's record, and
 * cleared before its memory is freed, so a kill at any instruction leaves a whole heap. All else is
 * derived when the file is opened.
 */
@NullMarked
package dev.heapsmith.handles.file;

import org.jspecify.annotations.NullMarked;
