-- A crowd for wrk, on one thread. Usage: wrk -t1 -s load.lua URL -- CROWD_NAME WEBHOOK_SECRET NON_PAYERS
-- Prints "paid ORDER" for each payment that the shop accepted, and "error ..." for each failed request.

local crowd, secret, non_payers
local buyers = 0
local queue, first, last = {}, 1, 0
local holding = {}

---@param method string
---@param path string
---@param headers? table<string, string>
local function enqueue(method, path, headers)
  last = last + 1
  queue[last] = wrk.format(method, path, headers)
end

-- Every buyer double-clicks. One in ten also tries a second tab, and asks whether they won.
local function next_buyer()
  buyers = buyers + 1
  local buyer = crowd .. "-" .. buyers
  local buy = "/orders?buyer=" .. buyer .. "&order=" .. buyer
  enqueue("POST", buy .. "-a")
  enqueue("POST", buy .. "-a")
  if buyers % 10 == 0 then
    enqueue("POST", buy .. "-b")
    enqueue("GET", "/orders?buyer=" .. buyer)
  end
end

-- The first winners never pay, so their units are sold again. The webhook is delivered twice.
---@param order string
local function won(order)
  holding[order] = true
  non_payers = non_payers - 1
  if non_payers < 0 then
    for _ = 1, 2 do
      enqueue("POST", "/payments?order=" .. order, { ["Webhook-Secret"] = secret })
    end
  end
end

---@param args string[]
function init(args)
  crowd, secret, non_payers = args[1], args[2], tonumber(args[3])
end

---@return string
function request()
  if first > last then
    next_buyer()
  end
  local next_request = queue[first]
  queue[first], first = nil, first + 1
  return next_request
end

---@param status integer
---@param body string
function response(status, _, body)
  local held = body:match('"order":"([^"]+)","status":"OK"')
  local paid = body:match('"order":"([^"]+)","refund":false')
  if status ~= 200 and status ~= 409 then
    print("error " .. status .. " " .. body)
  elseif paid then
    print("paid " .. paid)
  elseif held and not holding[held] then
    won(held)
  end
end
