-- A script that can only refuse: it reads the stock, and spots a repeat.
-- KEYS: the hash of purchase.lua, a counter. ARGV: quantity, buyer, order.
local available = redis.call('GET', KEYS[2])
if redis.call('HEXISTS', KEYS[1], 'o' .. ARGV[3]) == 1 then
  return { 'OK', 0, 0 }
end
if available == '0' then
  return { 'SOLDOUT', 0, 0 }
end
return redis.error_reply('ERR this script only refuses')
