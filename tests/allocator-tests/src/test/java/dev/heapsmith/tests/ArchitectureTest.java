package dev.heapsmith.tests;

import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.base.DescribedPredicate;
import com.tngtech.archunit.core.domain.Dependency;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import com.tngtech.archunit.lang.syntax.ArchRuleDefinition;
import dev.heapsmith.core.DecoratingHeap;
import dev.heapsmith.core.MemorySources;
import dev.heapsmith.core.PlacedHeap;
import dev.heapsmith.pool.page.PagedHeap;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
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
          "pool.page",
          "core.front");

  private static final Pattern LIBRARY_SOURCE =
      Pattern.compile("[./]*allocator-\\w+/src/main/.*\\.java");

  /** What strategies see of core lies under all layers. */
  private static final DescribedPredicate<JavaClass> ABOVE_ALL_LAYERS =
      JavaClass.Predicates.belongToAnyOf(PlacedHeap.class, MemorySources.class)
          .or(
              JavaClass.Predicates.resideInAnyPackage(
                  "..freelist", "..tlsf", "..slab", "..debug", "..handles", "dev.heapsmith.pool"));

  @Test
  void callsGoDownOnly() {
    for (JavaClass type : LIBRARIES) {
      int layer = layerOf(type);
      assertThat(type.getDirectDependenciesFromSelf())
          .map(Dependency::getTargetClass)
          .as("what %s uses", type.getName())
          .noneMatch(used -> layer >= 0 && (layerOf(used) > layer || ABOVE_ALL_LAYERS.test(used)));
    }
  }

  private static int layerOf(JavaClass type) {
    // These two are fronts, which lie beside their slots and in the exported package.
    String layer =
        type.isEquivalentTo(PagedHeap.class) || type.isEquivalentTo(DecoratingHeap.class)
            ? "core.front"
            : type.getPackageName().replace("dev.heapsmith.", "");
    return LAYERS.indexOf(layer);
  }

  /** Tells whether a lower layer than a class calls a method of a type that the class extends. */
  private static boolean isCalledFromBelow(JavaClass type, JavaClass subtype) {
    return layerOf(type) >= 0
        && type.getMethods().stream()
            .filter(
                method ->
                    subtype.getMethods().stream()
                        .anyMatch(own -> own.getName().equals(method.getName())))
            .flatMap(method -> method.getAccessesToSelf().stream())
            .map(access -> layerOf(access.getOriginOwner()))
            .anyMatch(caller -> caller >= 0 && caller < layerOf(subtype));
  }

  @Test
  void oneInterfaceLeadsUpwards() {
    assertThat(LIBRARIES)
        .filteredOn(
            type ->
                type.getAllSubclasses().stream()
                    .anyMatch(subtype -> isCalledFromBelow(type, subtype)))
        .map(JavaClass::getSimpleName)
        .containsExactly("Reclaimable");
  }

  @Test
  void noPublicFieldChanges() {
    ArchRuleDefinition.fields()
        .that()
        .arePublic()
        .and()
        .areDeclaredInClassesThat(
            DescribedPredicate.describe("are in a layer", type -> layerOf(type) >= 0))
        .should()
        .beFinal()
        .check(LIBRARIES);
  }

  @Test
  void aLockIsTakenOnlyByItsOwner() throws IOException {
    try (Stream<Path> files = Files.walk(Path.of("../.."))) {
      assertThat(files.filter(file -> LIBRARY_SOURCE.matcher(file.toString()).matches()))
          .hasSizeGreaterThan(100)
          .allSatisfy(
              file ->
                  assertThat(file)
                      .content()
                      .doesNotContainPattern("synchronized \\((?!(this|[A-Z]+)\\))"));
    }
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
            "Epochs",
            "MemorySources",
            "NativeAllocator",
            "PlacedHeap",
            "Placement",
            "package-info");
  }
}
