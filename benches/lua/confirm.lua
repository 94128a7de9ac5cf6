-- SECKILL.CONFIRM of a hold by purchase.lua, with the same KEYS. ARGV: order.
-- An order is held while it is in the sorted set, and its deadline follows from its time.
local call, sale, order = redis.call, KEYS[1], ARGV[1]
local record = call('HGET', sale, 'o' .. order)
if not record then
  return { 'NOTFOUND', 0 }
end
local made, quantity, buyer = record:match('^(%d+) %d+ (%d+) (.*)')
local now = call('TIME')
if now[1] - made > 900 then
  return { 'EXPIRED', 0 }
end
if call('ZREM', KEYS[3], order) == 0 then
  return { 'OK', 0 }
end
call('XADD', KEYS[2], '*', 'event', 'sold', 'sale', sale, 'order', order, 'buyer', buyer,
  'quantity', quantity, 'at', now[1] .. ('00000' .. now[2]):sub(-6, -4))
return { 'OK', tonumber(quantity) }
