-- SECKILL.DECR of one code. KEYS: a hash as in purchase.lua, a list of codes. ARGV: 1, buyer, order.
local call, sale, codes, buyer = redis.call, KEYS[1], KEYS[2], ARGV[2]
local buyer_field, order_field = 'b' .. buyer, 'o' .. ARGV[3]
local found = call('HMGET', sale, 'limit', order_field, buyer_field)
if found[2] then
  local code, owner = found[2]:match('^%d+ %d+ (%S+) (.*)')
  return owner == buyer and { 'OK', 0, 0, { code } } or { 'CONFLICT', 0, 0, {} }
end
if found[3] and found[3] + 1 > tonumber(found[1]) then
  return { 'LIMIT', 0, 0, {} }
end
local code = call('LPOP', codes)
if not code then
  return { 'SOLDOUT', 0, 0, {} }
end
local now = call('TIME')
local record = now[1] .. ' ' .. now[2] .. ' ' .. code .. ' ' .. buyer
call('HSET', sale, order_field, record, buyer_field, found[3] and found[3] + 1 or '1')
-- Counting the codes that are left would cost another call.
return { 'OK', 0, 1, { code } }
