-- SECKILL.DECR with TOGETHER. KEYS: a hash as in purchase.lua, a bitmap of free seats. ARGV: quantity, buyer, order.
-- A row is 48 bits, and its last eight are never free, so no run crosses into the next row.
local call, sale, free, buyer = redis.call, KEYS[1], KEYS[2], ARGV[2]
local buyer_field, order_field = 'b' .. buyer, 'o' .. ARGV[3]
local found = call('HMGET', sale, 'available', 'limit', order_field, buyer_field, 'front')
local available, quantity = tonumber(found[1]), tonumber(ARGV[1])

local function names(first)
  local row, place, list = math.floor(first / 48) .. '-', first % 48, {}
  for n = 1, quantity do
    list[n] = row .. place + n - 1
  end
  return list
end

if found[3] then
  local first, owner = found[3]:match('^%d+ %d+ (%d+) (.*)')
  return owner == buyer and { 'OK', available, 0, names(first) } or { 'CONFLICT', available, 0, {} }
end
local bought = found[4] and found[4] + quantity or quantity
if bought > tonumber(found[2]) then
  return { 'LIMIT', available, 0, {} }
end

-- No seat before `front` is free, which spares the search the rows that are full.
local front = call('BITPOS', free, '1', found[5] or '0', '-1', 'BIT')
local first, width = front, 'i' .. ARGV[1]
while first >= 0 and call('BITFIELD_RO', free, 'GET', width, first)[1] ~= -1 do
  first = call('BITPOS', free, '1', first + 1, '-1', 'BIT')
end
if first < 0 then
  return { 'SOLDOUT', available, 0, {} }
end

call('BITFIELD', free, 'SET', width, first, '0')
local now = call('TIME')
local record = now[1] .. ' ' .. now[2] .. ' ' .. first .. ' ' .. buyer
available = available - quantity
call('HSET', sale, 'available', available, 'front', front, order_field, record, buyer_field, bought)
return { 'OK', available, quantity, names(first) }
