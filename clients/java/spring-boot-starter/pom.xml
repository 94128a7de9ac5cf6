<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>seckill</groupId>
    <artifactId>seckill-parent</artifactId>
    <version>0.2.0</version>
  </parent>
  <artifactId>seckill-spring-boot-starter</artifactId>
  <description>Makes a Seckill bean from the spring.data.redis properties</description>

  <dependencies>
    <dependency>
      <groupId>seckill</groupId>
      <artifactId>seckill</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>seckill</groupId>
      <artifactId>seckill-shedlock</artifactId>
      <version>${project.version}</version>
      <optional>true</optional>
    </dependency>
    <dependency>
      <groupId>org.springframework.boot</groupId>
      <artifactId>spring-boot-starter-data-redis</artifactId>
      <version>${spring-boot.version}</version>
    </dependency>
  </dependencies>
</project>
