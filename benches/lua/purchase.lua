-- SECKILL.DECR with BUYER and ORDER. ARGV: quantity, buyer, order.
-- KEYS: sale; then a stream, if there is one; then a sorted set of deadlines, if purchases are holds.
-- Calls into the server are what a script pays for, so the whole sale is one hash: one read and one write.
local call, sale, buyer, order = redis.call, KEYS[1], ARGV[2], ARGV[3]
local buyer_field, order_field = 'b' .. buyer, 'o' .. order
local found = call('HMGET', sale, 'available', 'limit', order_field, buyer_field)
if not found[1] then
  return { 'NOTFOUND', 0, 0 }
end

local available, quantity = tonumber(found[1]), tonumber(ARGV[1])
if found[3] then
  local is_repeat = found[3]:match('^%d+ %d+ (.*)') == ARGV[1] .. ' ' .. buyer
  return { is_repeat and 'OK' or 'CONFLICT', available, 0 }
end
local bought = found[4] and found[4] + quantity or quantity
if bought > tonumber(found[2]) then
  return { 'LIMIT', available, 0 }
end
if available < quantity then
  return { 'SOLDOUT', available, 0 }
end

-- Formatting a number is slow, so text that is at hand is used as it is.
local now = call('TIME')
local record = now[1] .. ' ' .. now[2] .. ' ' .. ARGV[1] .. ' ' .. buyer
available = available - quantity
call('HSET', sale, 'available', available, order_field, record, buyer_field, found[4] and bought or ARGV[1])
if KEYS[2] then
  local at = now[1] .. ('00000' .. now[2]):sub(-6, -4)
  if KEYS[3] then
    local deadline = now[1] + 900 .. at:sub(-3)
    call('ZADD', KEYS[3], deadline, order)
    call('XADD', KEYS[2], '*', 'event', 'held', 'sale', sale, 'order', order, 'buyer', buyer,
      'quantity', ARGV[1], 'at', at, 'deadline', deadline)
  else
    call('XADD', KEYS[2], '*', 'event', 'sold', 'sale', sale, 'order', order, 'buyer', buyer,
      'quantity', ARGV[1], 'at', at)
  end
end
return { 'OK', available, quantity }
