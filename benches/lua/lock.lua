-- SECKILL.LOCK with TOKEN. KEYS: lock, its fence counter. ARGV: ttl, token.
if redis.call('SET', KEYS[1], ARGV[2], 'NX', 'PX', ARGV[1]) then
  return { ARGV[2], redis.call('INCR', KEYS[2]) }
end
if redis.call('GET', KEYS[1]) == ARGV[2] then
  redis.call('PEXPIRE', KEYS[1], ARGV[1], 'GT')
  return { ARGV[2], tonumber(redis.call('GET', KEYS[2])) }
end
return false
