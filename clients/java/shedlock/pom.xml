<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>seckill</groupId>
    <artifactId>seckill-parent</artifactId>
    <version>0.3.0</version>
  </parent>
  <artifactId>seckill-shedlock</artifactId>
  <description>A ShedLock LockProvider on seckill</description>

  <dependencies>
    <dependency>
      <groupId>seckill</groupId>
      <artifactId>seckill</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>net.javacrumbs.shedlock</groupId>
      <artifactId>shedlock-core</artifactId>
      <version>7.10.1</version>
    </dependency>
  </dependencies>
</project>
