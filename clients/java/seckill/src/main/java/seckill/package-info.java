/**
 * Flash sales and fenced locks on Redis with the seckill module. Start at {@link seckill.Seckill}.
 *
 * <p>A refusal, such as sold out, is a value. An argument out of range is an {@link IllegalArgumentException},
 * and every other failure a {@link seckill.SeckillException}. Keys, ids and data are text, sent as UTF-8.
 */
@NullMarked
package seckill;

import org.jspecify.annotations.NullMarked;
