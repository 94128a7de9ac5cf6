-- The least that a script can do for a purchase that finds nothing left: it spots a repeat, and reads the stock.
-- KEYS and ARGV are those of purchase.lua.
local found = redis.call('HMGET', KEYS[1], 'available', 'o' .. ARGV[3])
if found[2] then
  return { 'OK', 0, 0 }
end
if found[1] == '0' then
  return { 'SOLDOUT', 0, 0 }
end
return redis.error_reply('ERR this script only refuses')
