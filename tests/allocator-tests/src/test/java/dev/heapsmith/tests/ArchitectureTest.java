package dev.heapsmith.tests;

import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.base.DescribedPredicate;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import com.tngtech.archunit.lang.syntax.ArchRuleDefinition;
import dev.heapsmith.Heap;
import dev.heapsmith.core.DecoratingHeap;
import dev.heapsmith.core.MemorySources;
import dev.heapsmith.core.PlacedHeap;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The shape that {@code docs/architecture.md} describes. */
class ArchitectureTest {
  private static final JavaClasses LIBRARIES =
      new ClassFileImporter()
          .withImportOption(new ImportOption.DoNotIncludeTests())
          .importPackages("dev.heapsmith");

  /** Lowest first. */
  private static final List<String> LAYERS =
      List.of(
          "core.sync",
          "core.source",
          "core.monitor",
          "core.chunk",
          "core.block",
          "core.front",
          "pool.page");

  /** What strategies see of core lies under all layers. */
  private static final DescribedPredicate<JavaClass> ABOVE_ALL_LAYERS =
      JavaClass.Predicates.belongToAnyOf(
              PlacedHeap.class, DecoratingHeap.class, MemorySources.class)
          .or(
              JavaClass.Predicates.resideInAnyPackage(
                  "..freelist", "..tlsf", "..slab", "..debug", "..handles", "dev.heapsmith.pool"));

  @Test
  void callsGoDownOnly() {
    for (int i = 0; i < LAYERS.size(); i++) {
      String[] higher =
          LAYERS.stream()
              .skip(i + 1L)
              .map(layer -> "dev.heapsmith." + layer)
              .toArray(String[]::new);
      ArchRuleDefinition.noClasses()
          .that()
          .resideInAPackage("dev.heapsmith." + LAYERS.get(i))
          .should()
          .dependOnClassesThat(ABOVE_ALL_LAYERS.or(JavaClass.Predicates.resideInAnyPackage(higher)))
          .check(LIBRARIES);
    }
  }

  @Test
  void aHeapIsAtMostTwoClassesDeepAndAllHaveAtMostTwentyProtectedMethods() {
    List<JavaClass> heaps =
        LIBRARIES.stream()
            .filter(type -> type.isAssignableTo(Heap.class) && !type.isInterface())
            .toList();
    assertThat(heaps)
        .hasSizeGreaterThan(5)
        .allSatisfy(
            heap ->
                assertThat(heap.getAllRawSuperclasses())
                    .map(JavaClass::getSimpleName)
                    .isSubsetOf("Front", "Object"));
    assertThat(
            heaps.stream()
                .flatMap(heap -> heap.getMethods().stream())
                .filter(method -> method.getModifiers().contains(JavaModifier.PROTECTED)))
        .hasSizeLessThanOrEqualTo(20);
  }

  @Test
  void coreExportsWhatTheManualShows() {
    assertThat(LIBRARIES.getPackage("dev.heapsmith.core").getClasses())
        .filteredOn(JavaClass::isTopLevelClass)
        .map(JavaClass::getSimpleName)
        .containsOnly(
            "Alignments",
            "Chunk",
            "DecoratingHeap",
            "MemorySources",
            "PlacedHeap",
            "Placement",
            "package-info");
  }
}
