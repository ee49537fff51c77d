package dev.heapsmith.debug;

import com.google.common.html.HtmlEscapers;
import dev.heapsmith.BlockVisitor;
import dev.heapsmith.Heap;
import dev.heapsmith.core.Alignments;
import java.util.BitSet;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A picture of a heap's chunks and blocks, in which fragmentation can be seen. The chunks are laid
 * end to end and cut into a fixed number of cells, so the picture is small for any heap.
 *
 * {@snippet :
 * Files.writeString(Path.of("cache.html"), HeapMap.of(heap).toHtml());
 * }
 */
public final class HeapMap {
  private static final int COLUMNS = 240;
  private static final int ROWS = 24;
  private static final int CELL_WIDTH = 4;
  private static final int CELL_HEIGHT = 8;
  private static final int MAX_CHUNK_MARKS = 1000;

  /** From a cell with no live byte to one that is full. */
  private static final List<String> SHADES =
      List.of("#e8eaed", "#c3d9f2", "#8cb8e6", "#4f8fd1", "#1b5ea8");

  private final String name;
  private final long cellBytes;
  private final long[] usedByCell = new long[COLUMNS * ROWS];
  private final BitSet chunkStarts = new BitSet();
  private long bytes;
  private long usedBytes;
  private long chunks;
  private long blocks;

  private HeapMap(String name, long expectedBytes) {
    this.name = name;
    cellBytes = Math.max(Alignments.GRANULE, Math.ceilDiv(expectedBytes, usedByCell.length));
  }

  /** Draws any heap as it is now. The heap stands still meanwhile, as in {@link Heap#walk}. */
  public static HeapMap of(Heap heap) {
    HeapMap map = new HeapMap(heap.config().name(), heap.stats().reservedBytes());
    heap.walk(
        new BlockVisitor() {
          private long addressToOffset;

          @Override
          public void chunk(long address, long size) {
            addressToOffset = map.bytes - address;
            map.chunkStarts.set(map.cellOf(map.bytes));
            map.bytes += size;
            map.chunks++;
          }

          @Override
          public void block(long address, long size, boolean used) {
            if (used) {
              map.addBlock(address + addressToOffset, size);
            }
          }
        });
    return map;
  }

  // What the heap took between the count and the walk goes into the last cell.
  private int cellOf(long offset) {
    return (int) Math.min(offset / cellBytes, usedByCell.length - 1);
  }

  private void addBlock(long offset, long size) {
    blocks++;
    usedBytes += size;
    for (int cell = cellOf(offset); cell <= cellOf(offset + size); cell++) {
      usedByCell[cell] +=
          Math.max(
              0,
              Math.min(offset + size, (cell + 1L) * cellBytes)
                  - Math.max(offset, cell * cellBytes));
    }
  }

  /** Returns a sentence that says what the picture shows. */
  public String caption() {
    return String.format(
        Locale.ROOT,
        "%,d live blocks use %,d of %,d bytes in %,d chunks. A cell is %,d bytes: grey is free, and darker is fuller.%s",
        blocks,
        usedBytes,
        bytes,
        chunks,
        cellBytes,
        chunks <= MAX_CHUNK_MARKS ? " An orange mark starts a chunk." : "");
  }

  /** Returns the picture as an {@code svg} element. */
  public String toSvg() {
    int cells = (int) Math.min(Math.ceilDiv(bytes, cellBytes), usedByCell.length);
    List<StringBuilder> paths = Stream.generate(StringBuilder::new).limit(SHADES.size()).toList();
    for (int cell = 0, end; cell < cells; cell = end) {
      end = cell + 1;
      while (end < cells && end % COLUMNS != 0 && shade(end) == shade(cell)) {
        end++;
      }
      paths.get(shade(cell)).append(line(cell, (end - cell) * CELL_WIDTH));
    }
    StringBuilder svg =
        new StringBuilder(
            "<svg class=\"map\" role=\"img\" aria-label=\"Map of the heap\" viewBox=\"0 0 %s %s\" stroke-width=\"%s\">"
                .formatted(
                    COLUMNS * CELL_WIDTH,
                    Math.max(1, Math.ceilDiv(cells, COLUMNS)) * CELL_HEIGHT,
                    CELL_HEIGHT - 1));
    for (int shade = 0; shade < SHADES.size(); shade++) {
      svg.append(path(SHADES.get(shade), paths.get(shade)));
    }
    if (chunks <= MAX_CHUNK_MARKS) {
      svg.append(
          path(
              "#e8710a",
              chunkStarts.stream().mapToObj(cell -> line(cell, 2)).collect(Collectors.joining())));
    }
    return svg.append("</svg>").toString();
  }

  /** Returns the picture as a page that needs no other file. */
  public String toHtml() {
    return """
        <!doctype html>
        <html lang="en"><meta charset="utf-8"><title>Heap %1$s</title>
        <body style="font: 15px system-ui, sans-serif; max-width: 960px; margin: 2em auto">
        <h1>Heap %1$s</h1><p>%2$s</p>%3$s</body></html>
        """
        .formatted(HtmlEscapers.htmlEscaper().escape(name), caption(), toSvg());
  }

  private int shade(int cell) {
    return (int)
        Math.min(
            Math.ceilDiv(usedByCell[cell] * (SHADES.size() - 1), cellBytes), SHADES.size() - 1);
  }

  private static String line(int cell, int width) {
    int y = cell / COLUMNS * CELL_HEIGHT + CELL_HEIGHT / 2;
    return "M" + cell % COLUMNS * CELL_WIDTH + " " + y + "h" + width;
  }

  private static String path(String colour, CharSequence lines) {
    return "<path stroke=\"" + colour + "\" d=\"" + lines + "\"/>";
  }
}
