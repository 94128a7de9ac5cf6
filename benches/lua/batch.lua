-- SECKILL.BATCH, on the hash of purchase.lua, still with one read and one write.
-- KEYS are those of purchase.lua. ARGV: quantity, buyer and order for each purchase.
local call, sale, stream, argv, tonumber = redis.call, KEYS[1], KEYS[2], ARGV, tonumber
local count = #argv / 3
local fields = { 'available', 'limit' }
for n = 1, count do
  fields[2 * n + 1], fields[2 * n + 2] = 'o' .. argv[3 * n], 'b' .. argv[3 * n - 1]
end
local found = call('HMGET', sale, unpack(fields))
local available, limit = tonumber(found[1]), tonumber(found[2])

-- `changed` has what earlier purchases of this batch wrote, which the hash does not have yet.
local replies, changed, writes, written, time, at = {}, {}, {}, 0, nil, nil
local holds, deadline = {}, nil
for n = 1, count do
  local quantity_text, buyer = argv[3 * n - 2], argv[3 * n - 1]
  local order_field, buyer_field = fields[2 * n + 1], fields[2 * n + 2]
  local record, had = changed[order_field] or found[2 * n + 1], changed[buyer_field] or found[2 * n + 2]
  local quantity = tonumber(quantity_text)
  local bought = had and had + quantity or quantity
  if not available then
    replies[n] = { 'NOTFOUND', 0, 0 }
  elseif record then
    local is_repeat = record:match('^%d+ %d+ (.*)') == quantity_text .. ' ' .. buyer
    replies[n] = { is_repeat and 'OK' or 'CONFLICT', available, 0 }
  elseif bought > limit then
    replies[n] = { 'LIMIT', available, 0 }
  elseif available < quantity then
    replies[n] = { 'SOLDOUT', available, 0 }
  else
    if not time then
      local now = call('TIME')
      time, at = now[1] .. ' ' .. now[2] .. ' ', stream and now[1] .. ('00000' .. now[2]):sub(-6, -4)
      deadline = KEYS[3] and now[1] + 900 .. at:sub(-3)
    end
    record, bought = time .. quantity_text .. ' ' .. buyer, had and bought or quantity_text
    changed[order_field], changed[buyer_field] = record, bought
    writes[written + 1], writes[written + 2] = order_field, record
    writes[written + 3], writes[written + 4] = buyer_field, bought
    written, available = written + 4, available - quantity
    if deadline then
      holds[written / 2 - 1], holds[written / 2] = deadline, argv[3 * n]
      call('XADD', stream, '*', 'event', 'held', 'sale', sale, 'order', argv[3 * n], 'buyer', buyer,
        'quantity', quantity_text, 'at', at, 'deadline', deadline)
    elseif stream then
      call('XADD', stream, '*', 'event', 'sold', 'sale', sale, 'order', argv[3 * n], 'buyer', buyer,
        'quantity', quantity_text, 'at', at)
    end
    replies[n] = { 'OK', available, quantity }
  end
end
if written > 0 then
  call('HSET', sale, 'available', available, unpack(writes))
end
if deadline then
  call('ZADD', KEYS[3], unpack(holds))
end
return replies
