-- Charges the sliding windows in KEYS, in order, and stops at the first that is full.
-- ARGV[1] is the length of a window in milliseconds, and ARGV[i + 1] the limit of KEYS[i].
-- Returns {0, 0}, or the full window's position and the milliseconds until it has room.
-- A window is a list of admission times, newest first, on Redis's clock: the replicas' may differ.
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local length = tonumber(ARGV[1])

for position, key in ipairs(KEYS) do
  local last = ARGV[position + 1] - 1
  local oldest = redis.call('LINDEX', key, last)
  if oldest and oldest + length > now then
    return {position, oldest + length - now}
  end
  redis.call('LPUSH', key, now)
  redis.call('LTRIM', key, 0, last)
  redis.call('PEXPIRE', key, length)
end
return {0, 0}
