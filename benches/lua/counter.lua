-- SECKILL.DECR on a counter. KEYS: counter. ARGV: quantity.
local available = tonumber(redis.call('GET', KEYS[1]))
if not available then
  return { 'NOTFOUND', 0, 0 }
end
local quantity = tonumber(ARGV[1])
if available < quantity then
  return { 'SOLDOUT', available, 0 }
end
return { 'OK', redis.call('DECRBY', KEYS[1], ARGV[1]), quantity }
