-- Renews a replica's place and its leases, and grants it free shards up to its share.
-- Running it twice does no harm.
--
-- KEYS[1]  a hash: "replica:<id>" is when that replica's place expires, "shard:<n>" is
--          its holder's id ("" once released), "calm" is explained below
-- ARGV[1]  the replica's id
-- ARGV[2]  "stay"; "leave"; or "alone", if it knows that no other replica is running
-- ARGV[3]  how long a place lasts, in milliseconds
-- ARGV[4]  one character for each shard: "1" if the replica means to keep it
-- Returns  the replica's share, then the shards that it holds
--
-- Expiry is a value compared with TIME, so that Redis's clock alone decides.
local key, me, mode, ttl, keep = KEYS[1], ARGV[1], ARGV[2], tonumber(ARGV[3]), ARGV[4]
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
if mode == 'alone' then redis.call('DEL', key) end

local fields, alive, holder, calm = redis.call('HGETALL', key), {}, {}, 0
for i = 1, #fields, 2 do
  local kind, id = string.match(fields[i], '^(%a+):?(.*)$')
  if kind == 'shard' then
    holder[tonumber(id)] = fields[i + 1]
  elseif kind == 'calm' then
    calm = tonumber(fields[i + 1])
  elseif kind == 'replica' and tonumber(fields[i + 1]) > now and tonumber(fields[i + 1]) <= now + ttl then
    alive[id] = true
  else
    redis.call('HDEL', key, fields[i])
  end
end

-- If nobody has a place, Redis was away or emptied, and the owners may well be firing still.
-- They get a calm in which to say so before their shards go to others.
if next(alive) == nil and mode == 'stay' then
  calm = now + ttl / 2
  redis.call('HSET', key, 'calm', string.format('%.0f', calm))
end
local waiting = now < calm and calm <= now + ttl

local share = 0
if mode == 'leave' then
  redis.call('HDEL', key, 'replica:' .. me)
else
  redis.call('HSET', key, 'replica:' .. me, string.format('%.0f', now + ttl))
  alive[me] = true
  local count, rank = 0, 0
  for id in pairs(alive) do
    count = count + 1
    if id < me then rank = rank + 1 end
  end
  share = math.floor(#keep / count) + (rank < #keep % count and 1 or 0)
end

local held = {}
local function give(shard, id)
  if holder[shard] ~= id then redis.call('HSET', key, 'shard:' .. shard, id) end
  holder[shard] = id
  if id == me then held[#held + 1] = shard end
end
for shard = 0, #keep - 1 do
  local kept = mode ~= 'leave' and string.sub(keep, shard + 1, shard + 1) == '1'
  if kept and (holder[shard] == me or not alive[holder[shard] or '']) then
    give(shard, me)
  elseif holder[shard] == me then
    give(shard, '')
  end
end
for shard = 0, #keep - 1 do
  local free = holder[shard] == '' or not waiting and not alive[holder[shard] or '']
  if free and #held < share then give(shard, me) end
end
table.insert(held, 1, share)
return held
