package seckill.bench;

import java.nio.charset.StandardCharsets;
import redis.clients.jedis.commands.ProtocolCommand;

/** The module's commands, as Jedis sends them. */
enum Seckill implements ProtocolCommand {
  CREATE,
  DECR,
  LOCK,
  MLOCK,
  MUNLOCK,
  STOCK,
  UNLOCK;

  private final byte[] raw = ("SECKILL." + name()).getBytes(StandardCharsets.US_ASCII);

  @Override
  public byte[] getRaw() {
    return raw;
  }
}
