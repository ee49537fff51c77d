<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <!-- No parent, so that importing this pins no version but ours. -->
  <groupId>dev.heapsmith</groupId>
  <artifactId>allocator-bom</artifactId>
  <version>0.1.0</version>
  <packaging>pom</packaging>

  <description>The versions of Heapsmith's modules</description>
  <licenses>
    <license>
      <name>Apache-2.0</name>
      <url>https://www.apache.org/licenses/LICENSE-2.0</url>
    </license>
  </licenses>

  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>dev.heapsmith</groupId>
        <artifactId>allocator-api</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.heapsmith</groupId>
        <artifactId>allocator-core</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.heapsmith</groupId>
        <artifactId>allocator-pool</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.heapsmith</groupId>
        <artifactId>allocator-tlsf</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.heapsmith</groupId>
        <artifactId>allocator-slab</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.heapsmith</groupId>
        <artifactId>allocator-debug</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.heapsmith</groupId>
        <artifactId>allocator-testkit</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.heapsmith</groupId>
        <artifactId>allocator-netty</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.heapsmith</groupId>
        <artifactId>allocator-arrow</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>dev.heapsmith</groupId>
        <artifactId>allocator-micrometer</artifactId>
        <version>${project.version}</version>
      </dependency>
    </dependencies>
  </dependencyManagement>
</project>
